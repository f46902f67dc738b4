"""The methods that need only a response. To add one: a file, and a row here."""

from ..task import Method, always
from .continuum import continuum
from .nipals import nipals
from .pca import pca
from .penalized import penalized
from .pls import pls
from .rrr import rrr
from .simpls import simpls
from .sparse import sparse
from .upls import upls

METHODS = {
    "pls": Method(pls, "PLS", "Wold 1975; Höskuldsson 1988"),
    "simpls": Method(simpls, "SIMPLS", "de Jong 1993", scores="unit"),
    "upls": Method(
        upls,
        "Undeflated PLS",
        "Burnham, Viveros & MacGregor 1996",
        scores="raw",
        per_response=True,
    ),
    "pca": Method(pca, "Principal component", "Massy 1965", decomposes=always),
    "rrr": Method(
        rrr,
        "Reduced-rank",
        "Izenman 1975",
        scores="unit",
        decomposes=always,
        per_response=True,
        if_wide=(
            "With at least as many predictors as rows, least squares fits the "
            "responses exactly, so reduced-rank regression is only a PCA of them. "
            'Use select= or method="pls".'
        ),
    ),
    "continuum": Method(
        continuum,
        "Continuum",
        "Stone & Brooks 1990",
        "alpha",
        one_response=True,
        decomposes=always,
    ),
    "penalized": Method(
        penalized,
        "Penalised PLS",
        "Huang et al. 2004",
        "shrinkage",
        nested=False,
        one_response=True,
        selects=True,
        explicit=True,
        reconstructed=True,
    ),
    "sparse": Method(
        sparse, "Sparse PLS", "Lê Cao et al. 2008", "keep", selects=True, explicit=True
    ),
    # OPLS predicts as PLS does; only the reported components are rotated.
    "opls": Method(pls, "OPLS", "Trygg & Wold 2002", one_response=True, scores="opls"),
}

#: What ``method="pls"`` becomes when X has gaps.
NIPALS = Method(nipals, "NIPALS PLS", "Wold 1975; Tenenhaus 1998", explicit=True)
