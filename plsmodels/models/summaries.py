"""The text and tables of ``fit.summary()``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..reporting.summary import Section, Summary
from .training import Trained
from .validation import settings_of

if TYPE_CHECKING:
    from .fit import Fit

#: How many predictors, or rows, a summary lists.
LISTED = 5

_SCALED = {0.0: "centred, not scaled", 0.5: "Pareto-scaled", 1.0: "standardised"}
_RULES = {
    "one_se": "the one-standard-error rule",
    "randomization": "van der Voet's test",
}


def _facts(fit: Fit, validation: str) -> list[str]:
    trained = fit._trained
    procedure, recipe, total = (
        trained.procedure,
        trained.recipe,
        trained.study.weights.sum(),
    )
    rows = f"Rows: {fit.nobs}" + (
        f" (weights sum to {total:g})" if total != fit.nobs else ""
    )
    predictors = f"Predictors: {len(fit._terms)}, {_SCALED[recipe.power]}"
    if recipe.select:
        screen = fit.settings.get("screen", "correlation")
        predictors += f"; {recipe.select} kept by the {screen} screen"
    facts = [f"{rows}    {predictors}", *fit._facts()]
    if len(names := fit._blueprint.z_names):
        facts.append("Adjusted for: " + ", ".join(map(str, names)))
    components = f"Components: {fit.ncomp}"
    if procedure.auto:
        measure = (
            procedure.outcome.criterion if procedure.rule == "min" else procedure.rule
        )
        rule = _RULES.get(procedure.rule, f"the best cross-validated {measure}")
        components += f", chosen from up to {procedure.ncomp} by {rule}"
    facts.append(components)
    for name, value in settings_of(recipe).items():
        tried = dict.fromkeys(settings_of(each).get(name) for each in procedure.recipes)
        if len(tried) > 1:
            facts.append(f"Tuned: {name}={value}, from " + ", ".join(map(str, tried)))
        elif name != "select":
            facts.append(f"Setting: {name}={value}")
    return [*facts, f"Validation: {validation}"]


def _row(trained: Trained, held: Any) -> dict[str, float]:
    return {name: values.item() for name, values in trained.outcome.table(held).items()}


def _performance(fit: Fit, validated: bool) -> Section:
    trained, rows = fit._trained, {}
    if validated:
        nested = trained.procedure.chooses
        rows["held out (nested)" if nested else "held out"] = _row(
            trained, trained.honest
        )
        rows["held out, no components"] = _row(trained, trained.held(0))
        if not len(fit._blueprint.z_names) and "auc" in trained.outcome.measures:
            # Pooled over folds, a constant's AUC only reflects the folds' make-up.
            rows["held out, no components"]["auc"] = np.nan
    rows["training"] = fit._training_measures()
    table, text = pd.DataFrame(rows).T, []
    if (
        validated
        and (
            failed := ~trained.run.converged[
                :, 0, trained.procedure.candidate(trained.choice, fit.ncomp)
            ]
        ).any()
    ):
        text.append(
            f"The fit did not converge in {failed.sum()} of {len(failed)} folds."
        )
    return Section(
        "performance", "Performance", table.T if table.shape[1] > 6 else table, text
    )


def _components(fit: Fit, validated: bool) -> Section:
    trained = fit._trained
    procedure, group = trained.procedure, "Training, cumulative %"
    size = fit.ncomp
    if trained.recipe.method.nested and fit._about.score_style != "opls":
        size = trained.solution.supported(procedure.ncomp)
    found = (
        trained.solution.components(size) if size > fit.ncomp else fit._components(size)
    )
    explained = {"X": found.x_explained, "outcome": found.y_explained}
    parts = {group: pd.DataFrame(explained, range(1, size + 1)).cumsum() * 100}
    if validated:
        table = fit.cv.table.iloc[:, : 2 if len(fit.cv.table.columns) > 5 else 5]
        if "auc" in table and not len(fit._blueprint.z_names):
            table = table.assign(auc=table["auc"].mask(table.index == 0))
        parts["Tuning (optimistic)" if procedure.chooses else "Cross-validated"] = (
            table.iloc[:, :4]
        )
    table = pd.concat(parts, axis=1).sort_index().rename_axis("ncomp")
    marks = {fit.ncomp: "chosen"} if procedure.auto else {}
    return Section("components", "", table, formats={group: ".1f"}, marks=marks)


def _terms(fit: Fit) -> list[Section]:
    vip, effects = fit.vip(), fit._effects()
    top = np.argsort(-vip.to_numpy(), kind="stable")[:LISTED]
    fixed, sections = len(effects) - len(vip), []
    if (covariates := len(fit._blueprint.z_names)) and effects.shape[1]:
        sections.append(
            Section(
                "covariates", "Covariates", effects.iloc[fixed - covariates : fixed]
            )
        )
    table = effects.iloc[fixed + top, :6].copy()
    table.insert(0, "vip", vip.to_numpy()[top], allow_duplicates=True)
    title = f"Largest VIP ({len(top)} of {len(vip)}; all in .vip())"
    return [*sections, Section("vip", title, table, formats={"vip": ".2f"})]


def _notes(fit: Fit) -> list[str]:
    notes, constant = fit.notes, fit._terms[fit._scaling.multiplier == 0]
    if len(constant):
        listed = ", ".join(map(str, constant[:LISTED])) + ", ..." * (
            len(constant) > LISTED
        )
        notes.append(
            f"Constant predictors, given no weight ({len(constant)}): {listed}."
        )
    return notes


def summarise(fit: Fit, *, labels: bool) -> Summary:
    """Without ``labels`` it names no row."""
    validated = fit._trained.validated
    validation = (
        fit.cv.scheme
        if validated
        else "none (cv=None); training figures are optimistic"
    )
    sections = [
        _performance(fit, validated),
        *(fit._sections(labels) if validated else []),
        _components(fit, validated),
        *_terms(fit),
    ]
    if notes := _notes(fit):
        sections.append(Section("notes", "Notes", text=notes))
    formula = " ".join(fit.formula.split())
    formula = formula if len(formula) < 150 else formula[:146] + " ..."
    return Summary(f"{fit._title()}: {formula}", _facts(fit, validation), sections)
