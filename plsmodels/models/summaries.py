"""The text and tables of ``fit.summary()``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..reporting.summary import Section, Summary
from .results import FORMATS
from .validation import settings_of

if TYPE_CHECKING:
    from .fit import Fit

#: How many predictors, or rows, a summary lists.
LISTED = 5

_PER_COMPONENT = (
    "rmsep",
    "q2",
    "deviance",
    "error",
    "log_loss",
    "concordance",
    "brier",
    "auc",
)
_SCALED = {0.0: "centred, not scaled", 0.5: "Pareto-scaled", 1.0: "standardised"}
_RULES = {
    "one_se": "the one-standard-error rule",
    "randomization": "van der Voet's test",
}


def _facts(fit: Fit, validation: str) -> list[str]:
    trained = fit._trained
    procedure = trained.procedure
    recipe = trained.recipe
    total = trained.study.weights.sum()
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
        best = f"the best cross-validated {procedure.measure}"
        rule = _RULES.get(procedure.rule, best)
        components += f", chosen from up to {procedure.ncomp} by {rule}"
    facts.append(components)
    for name, value in settings_of(recipe).items():
        tried = dict.fromkeys(settings_of(each).get(name) for each in procedure.recipes)
        if len(tried) > 1:
            facts.append(f"Tuned: {name}={value}, from " + ", ".join(map(str, tried)))
        elif name != "select":
            facts.append(f"Setting: {name}={value}")
    return [*facts, f"Validation: {validation}"]


def _fair_baseline(fit: Fit, table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Blank what would make the model without components look worse than it is."""
    table.loc[row, [m for m in table if m not in fit._outcome.comparable]] = np.nan
    return table


def _performance(fit: Fit, validated: bool) -> Section:
    trained, outcome = fit._trained, fit._outcome
    rows, text, baseline = {}, [], "held out, no components"
    if validated:
        name = "held out (nested)" if trained.procedure.chooses else "held out"
        rows = {
            name: outcome.row(trained.honest),
            baseline: outcome.row(trained.held(0)),
        }
        own = trained.procedure.candidate(trained.choice, fit.ncomp)
        if (failed := ~trained.run.converged[:, 0, own]).any():
            text = [
                f"The fit did not converge in {failed.sum()} of {len(failed)} folds."
            ]
    rows["training"] = fit._training_measures()
    table = pd.DataFrame(rows).T[list(outcome.headline)]
    if validated:
        table = _fair_baseline(fit, table, baseline)
    if table.shape[1] > 6:
        return Section("performance", "Performance", table.T, text)
    return Section("performance", "Performance", table, text, FORMATS)


def _components(fit: Fit, validated: bool) -> Section:
    trained = fit._trained
    procedure, group = trained.procedure, "Training, cumulative %"
    size = fit.ncomp
    if trained.recipe.method.nested and fit._about.score_style != "opls":
        size = trained.solution.supported(procedure.ncomp)
    found = trained.solution.components(size)
    explained = {"X": found.x_explained, "outcome": found.y_explained}
    parts = {group: pd.DataFrame(explained, range(1, size + 1)).cumsum() * 100}
    if validated:
        names = [
            m
            for m in fit._outcome.headline
            if m in _PER_COMPONENT or m == procedure.rule
        ]
        table = _fair_baseline(fit, fit.cv.table[names[:3]].copy(), 0)
        parts["Tuning (optimistic)" if procedure.chooses else "Cross-validated"] = table
    table = pd.concat(parts, axis=1).sort_index().rename_axis("ncomp")
    marks = {fit.ncomp: "chosen"} if procedure.auto else {}
    return Section("components", "", table, [], FORMATS | {group: ".1f"}, marks)


def _covariates(fit: Fit) -> list[Section]:
    # Overfitted scores inflate every coefficient of a model that is not least squares.
    alone, count = fit.call != "plsr", len(fit._blueprint.z_names)
    if not count:
        return []
    effects = fit._effects(0 if alone else fit.ncomp).iloc[: -len(fit._terms)]
    title = "Covariates" + ", in the model without components" * alone
    return [Section("covariates", title, effects.iloc[-count:])] * bool(effects.size)


def _predictors(fit: Fit) -> Section:
    vip = fit.vip().to_numpy()
    top = np.argsort(-vip, kind="stable")[: min(LISTED, np.count_nonzero(vip) or 1)]
    table = fit._effects(fit.ncomp).iloc[top - len(vip), :6].copy()
    table.insert(0, "vip", vip[top], allow_duplicates=True)
    title = f"Largest VIP ({len(top)} of {len(vip)}; all in .vip())"
    return Section("vip", title, table, formats={"vip": ".2f"})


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
        *_covariates(fit),
        _predictors(fit),
    ]
    if notes := _notes(fit):
        sections.append(Section("notes", "Notes", text=notes))
    formula = " ".join(fit.formula.split())
    formula = formula if len(formula) < 150 else formula[:146] + " ..."
    return Summary(f"{fit._title()}: {formula}", _facts(fit, validation), sections)
