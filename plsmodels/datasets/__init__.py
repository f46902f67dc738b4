"""Public example data, which ship with the package and load offline."""

from __future__ import annotations

import textwrap
from pathlib import Path

import pandas as pd

from ..errors import require_choice
from . import storage
from .catalog import CATALOG

__all__ = ["describe", "load", "names"]


def names() -> list[str]:
    """The names that `load` and `describe` take.

    Examples
    --------
    >>> from plsmodels import datasets
    >>> datasets.names()[:3]
    ['gasoline', 'oliveoil', 'colon']
    """
    return list(CATALOG)


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a data set, with the outcome first and samples in the index.

    Parameters
    ----------
    name
        One of `names`.

    Examples
    --------
    >>> from plsmodels import datasets
    >>> datasets.load("gasoline").iloc[:2, :3]
            octane       900       902
    sample
    1        85.30 -0.050193 -0.045903
    2        85.25 -0.044227 -0.039602
    """
    require_choice("name", name, CATALOG)
    return storage.read(Path(__file__).with_name(f"{name}.npz"))


def describe(name: str) -> str:
    """What a data set holds, the study to cite, and its source and licence.

    Parameters
    ----------
    name
        One of `names`.

    Examples
    --------
    >>> from plsmodels import datasets
    >>> print(datasets.describe("gasoline"))
    gasoline: Near-infrared spectra of 60 gasoline samples...
    Study: Kalivas (1997)...
    Source: R package pls 2.8-1 (GPL-2).
    """
    require_choice("name", name, CATALOG)
    entry = CATALOG[name]
    paragraphs = [
        f"{name}: {entry.content}",
        f"Study: {entry.study}.",
        f"Source: {entry.source}.",
    ]
    return "\n".join(textwrap.fill(paragraph, 79) for paragraph in paragraphs)
