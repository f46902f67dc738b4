"""The methods that look at the outcome's likelihood. To add one: a file and a row."""

from functools import partial

from ...components.methods.pls import pls
from ...components.task import Method, always
from .irpls import irpls, irpls_then_refit
from .per_column import per_column
from .per_direction import per_direction
from .ridge import decomposes, ridge

_BASTIEN = "Bastien, Esposito Vinzi & Tenenhaus 2005"
_ITERATE_LESS = (
    "Use fewer components, or the default method, which has no such iteration"
)

GLM_METHODS = {
    "ridge": Method(
        ridge,
        "Ridge PLS",
        "Fort & Lambert-Lacroix 2005",
        "penalty",
        decomposes=decomposes,
        fits_outcome=True,
        streams=True,
        remedy="Raise penalty=",
    ),
    "irpls": Method(
        irpls,
        "Iteratively reweighted PLS",
        "Marx 1996",
        nested=False,
        remedy=_ITERATE_LESS,
        fits_outcome=True,
    ),
    "firth": Method(
        partial(irpls, firth=True),
        "Firth-adjusted reweighted PLS",
        "Ding & Gentleman 2005",
        nested=False,
        remedy=_ITERATE_LESS,
        decomposes=always,
        fits_outcome=True,
    ),
    "bastien": Method(per_column, "PLS-GLR", _BASTIEN, per_column=True),
    "plsm2": Method(
        per_direction,
        "PLSM2",
        "Nguyen & Rocke 2004",
        decomposes=always,
        reconstructed=True,
    ),
}

COX_METHODS = {
    "deviance": Method(pls, "Deviance-residual PLS", "Bastien 2008"),
    "two_stage": Method(pls, "Two-stage PLS", "Nguyen & Rocke 2002c"),
    "li_gui": Method(
        partial(per_column, by_variance=True),
        "Partial",
        "Li & Gui 2004",
        per_column=True,
    ),
    "bastien": Method(per_column, "PLS", _BASTIEN, per_column=True),
    "mpls": Method(
        per_direction, "MPLS", "Nguyen 2005", decomposes=always, reconstructed=True
    ),
    "irpls": Method(
        irpls_then_refit,
        "Iteratively reweighted PLS",
        "Park, Tian & Kohane 2002",
        nested=False,
        remedy=_ITERATE_LESS,
        explicit=True,
        reconstructed=True,
    ),
}
