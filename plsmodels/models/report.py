"""``fit.report()``: what goes on the page, and in which order."""

from __future__ import annotations

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import DataWarning, PlsError
from ..reporting import files
from ..reporting.page import Document
from ..reporting.summary import Section, Summary
from . import methods_text
from .fit import Fit
from .options import is_count
from .plotting import kinds_for, prepare, ready
from .plotting.common import require_options, require_result
from .plotting.components import outlier_map
from .results import PermutationTest, RiskGroups, Uncertainty

_PERFORMANCE = {
    "predicted": "Predicted against observed values, with the line of equality.",
    "residuals": "Prediction errors against the predictions.",
    "confusion": "Rows by observed and predicted class, shaded by their share of the "
    "observed class.",
    "risk_groups": "Kaplan-Meier curves of groups cut at quantiles of the training "
    "rows' risk. Ticks mark censoring.",
    "roc": "Sensitivity and specificity over all thresholds.",
    "calibration": "Observed against predicted, in bins. Well-calibrated "
    "predictions follow the diagonal.",
}
_CAPTIONS = _PERFORMANCE | {
    "validation": "Cross-validated performance by the number of components.",
    "permutation": "Performance with the real outcome, and with shuffled ones.",
    "scores": "Training scores; any ellipse holds 95% of a normal class. "
    "On wide data, scores fitted to the outcome follow it even for pure noise, so "
    "judge the model by its held-out performance.",
    "loadings": "How the predictors load on the first components.",
    "coefficients": "Coefficients of the predictors.",
    "forest": "Ratios per standard deviation. Any intervals ignore that the largest "
    "were picked.",
    "vip": "Variable importance in the projection. The squares average 1.",
    "splines": "Each predictor's part of the linear predictor.",
    "outliers": "Distance within the model (T²) and from it (Q). About 5% of ordinary "
    "rows exceed a limit.",
}
#: How many responses or classes get figures of their own, and how many rows are listed.
RESPONSES, LISTED = 6, 20


def write_report(fit: Fit, path: str | os.PathLike[str], **options: Any) -> None:
    require_options("report()", options, _document)
    target = files.to_write(path)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise PlsError(f"path={str(path)!r} cannot hold a web page. End it in .html.")
    _document(fit, **options).write(target)


def _result(fit: Fit, argument: str, value: Any, call: str, kind: type) -> Any:
    """A result as given; or run now, for True or a number of resamples."""
    if value is None or value is False:
        return None
    if not hasattr(fit, call):
        raise PlsError(f"{argument}= has no meaning in {fit.call}. Leave it out.")
    if value is True or is_count(value):
        return getattr(fit, call)(**({} if value is True else {"n": value}))
    require_result(
        fit, argument, value, kind, f"{call}(), a number of resamples or True"
    )
    return value


def _figures(fit: Fit, kinds: dict[str, dict[str, Any]]) -> list[tuple[Any, str]]:
    found, names = [], list(fit._link_names)
    for kind, options in kinds.items():
        if not (kind in kinds_for(fit) if "newdata" in options else ready(fit, kind)):
            continue
        each = [options]
        if kind in ("predicted", "coefficients") and len(names) > 1:
            each = [options | {"response": name} for name in names[:RESPONSES]]
        caption = _CAPTIONS[kind]
        if 1 < len(each) < len(names):
            caption += f" The first {len(each)} of {len(names)} outcomes are drawn."
        found += [(prepare(fit, kind, **one), caption) for one in each]
    return found


def _tables(page: Document, sections: list[Section]) -> None:
    page.fragment(Summary("", [], sections).to_html())


def _once_is_enough() -> Any:
    """``evaluate`` has already given any warning about the test rows."""
    return warnings.catch_warnings(action="ignore", category=DataWarning)


def _test_set(page: Document, fit: Any, test: Any, measures: Any) -> None:
    page.heading("Test set")
    baseline = fit.evaluate(test, ncomp=0)
    measures = pd.DataFrame({"the fit": measures, "no components": baseline})
    _tables(
        page,
        [Section("test", "", measures, formats=dict.fromkeys(measures, "#.4g"))],
    )
    figures = []
    for kind in _PERFORMANCE:
        try:
            figures += _figures(fit, {kind: {"newdata": test}})
        except PlsError as error:  # a small test set may lack a class, or events
            page.paragraph(f"No {kind} plot: {error}")
    page.figures(figures)


def _data(page: Document, fit: Fit, facts: list[str], notes: list[str]) -> None:
    design = fit._trained.design
    page.heading("Data and model")
    page.fragment(Summary("", [f"Formula: {fit.formula}", *facts], []).to_html())
    total = len(design.origin.index)
    used = f"{fit.nobs:,} of the table's {total:,} rows were used."
    if outside := total - len(design.index):
        used += f" The subset left out {outside:,}."
    page.items([used, *notes])


def _performance(
    page: Document, fit: Fit, sections: list[Section], results: dict[str, Any]
) -> None:
    """``results`` holds those of resampling, or None, by their kind of plot."""
    validated = fit._trained.validated
    page.heading("Held-out performance" if validated else "Training performance")
    _tables(page, [replace(sections[0], title=""), *sections[1:]])
    kinds: dict[str, dict[str, Any]] = {kind: {} for kind in _PERFORMANCE}
    for kind, result in results.items():
        if result is not None:
            page.fragment(result.to_html())
            kinds[kind] = {"result": result}
    page.figures(_figures(fit, kinds))


def _predictors(
    page: Document, fit: Fit, sections: list[Section], intervals: Uncertainty | None
) -> None:
    page.heading("Predictors")
    _tables(page, sections)
    if intervals is not None:
        page.fragment(intervals.to_html())
    effects = "forest" if "forest" in kinds_for(fit) else "coefficients"
    limits = {"intervals": intervals}
    page.figures(_figures(fit, {effects: limits, "vip": limits, "splines": {}}))


def _unusual_rows(page: Document, fit: Fit) -> None:
    page.heading("Unusual rows")
    try:
        rows = fit.outliers()
    except PlsError as error:  # as for Dask data
        page.paragraph(f"Left out: {error}")
        return
    flagged = rows[rows["outlier"]].drop(columns="outlier")
    text = (
        f"{len(flagged):,} of the {len(rows):,} training rows exceed a limit; all are "
        "in the fit."
    )
    if len(flagged) > LISTED:
        text += f" The first {LISTED} are listed; see outliers()."
    page.paragraph(text)
    if len(flagged):
        _tables(page, [Section("outliers", "", flagged.iloc[:LISTED])])
    page.figures([(outlier_map(rows), _CAPTIONS["outliers"])])


def _document(
    fit: Fit,
    title: str | None = None,
    test: Any = None,
    permutation: Any = None,
    bootstrap: Any = None,
    risk_groups: Any = None,
) -> Document:
    summary = fit.summary()
    measures = None if test is None else fit.evaluate(test)
    tested = 0
    if test is not None:
        with _once_is_enough():
            tested = fit._judged(test, fit.ncomp)[1].sum()
    intervals = _result(fit, "bootstrap", bootstrap, "bootstrap", Uncertainty)
    groups = _result(fit, "risk_groups", risk_groups, "risk_groups", RiskGroups)
    shuffled = _result(
        fit, "permutation", permutation, "permutation_test", PermutationTest
    )
    methods, references = methods_text.describe(fit, shuffled, intervals, tested)
    sections = {section.name: section for section in summary.sections}
    notes, components = sections.pop("notes", Section("")), sections.pop("components")
    terms = [sections.pop(name) for name in ("covariates", "vip") if name in sections]

    page = Document(fit._title() if title is None else str(title))
    _data(page, fit, summary.facts, notes.text)
    page.heading("Methods")
    page.paragraph(methods)
    results = {"risk_groups": groups, "permutation": shuffled}
    _performance(page, fit, list(sections.values()), results)
    if test is not None:
        with _once_is_enough():
            _test_set(page, fit, test, measures)
    page.heading("Components")
    _tables(page, [components])
    page.figures(_figures(fit, {"validation": {}, "scores": {}, "loadings": {}}))
    _predictors(page, fit, terms, intervals)
    _unusual_rows(page, fit)
    page.heading("References")
    page.items(references)
    return page
