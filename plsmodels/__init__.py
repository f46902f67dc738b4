"""Partial least squares, R style: regression, classification, GLMs and survival."""

from . import datasets
from .errors import (
    ConvergenceWarning,
    DataError,
    DataWarning,
    FormulaError,
    PlsError,
    PlsWarning,
    RankWarning,
)
from .models.activities import tfa
from .models.calls import gpls, plscox, plsda, plsr
from .models.compare import compare
from .models.saving import load

__version__ = "0.2.0"

__all__ = [
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "FormulaError",
    "PlsError",
    "PlsWarning",
    "RankWarning",
    "compare",
    "datasets",
    "gpls",
    "load",
    "plscox",
    "plsda",
    "plsr",
    "tfa",
]
