"""A blueprint survives JSON, and a damaged one is refused."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from plsmodels.errors import PlsError
from plsmodels.formula import Blueprint, build

pytestmark = pytest.mark.filterwarnings("ignore:The . values of")

FORMULA = (
    "Surv(d, g != 'u') ~ bs(msc(savgol(., 3, 1)), df=5) + scale(a / 2):C(h, Sum)"
    " + adjust(cr(y) + poly(y, 2)) + strata(h, y > 0) + offset(-log(y + 9))"
)


def through_json(state):
    def write(array):
        assert array.dtype.kind in "fi"
        return {"array": array.tolist()}

    def read(item):
        return np.array(item["array"]) if "array" in item else item

    return json.loads(json.dumps(state, default=write), object_hook=read)


@pytest.fixture
def trained(table):
    table["h"] = list("mn") * 18
    table.loc["s3", "b"] = np.nan
    return build(FORMULA, table, outcome="survival", missing="impute")


def test_a_saved_blueprint_gives_identical_rows(table, trained):
    state = through_json(trained.blueprint.to_state())
    loaded = Blueprint.from_state(state)
    for name in ("x", "z", "offset", "strata"):
        expected = getattr(trained.blueprint.apply(table), name)
        assert_array_equal(getattr(loaded.apply(table), name), expected)
    assert_array_equal(loaded.response(table), trained.y)
    assert_array_equal(loaded.splines.knots, trained.blueprint.splines.knots)
    assert loaded.strata_levels == trained.blueprint.strata_levels
    assert "s3" not in repr(state)


@pytest.mark.parametrize(
    "classes",
    [[1, 2], [False, True], [0.5, 2.0], pd.cut([0, 9], [-1, 5, np.inf]), ["1", "2"]],
)
def test_labels_keep_their_types(table, classes):
    table.columns = [900, 902.5, ("a", 1), pd.Timestamp("2020-01-02"), "g", "y"]
    table["y"] = pd.Series(classes).iloc[[0, 1] * 18].array
    design = build("y ~ .", table, outcome="classes")
    loaded = Blueprint.from_state(through_json(design.blueprint.to_state()))
    for name in ("x_names", "classes"):
        expected = getattr(design.blueprint, name).tolist()
        assert repr(getattr(loaded, name).tolist()) == repr(expected)
    assert_array_equal(loaded.apply(table).x, design.rows.x)
    assert_array_equal(loaded.response(table), design.y)


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def test_damage_gives_only_the_packages_errors(table, trained):
    state = through_json(trained.blueprint.to_state())
    junk = [None, -1, 1, 10**12, 0.5, "eval", "", [], [[]], {}, np.zeros(2), True]
    rng, refused = np.random.default_rng(0), 0
    places = list(slots(state))
    for holder, key in places:
        sound, holder[key] = holder[key], junk[rng.integers(len(junk))]
        try:
            loaded = Blueprint.from_state(state)
        except PlsError:
            refused += 1
        else:
            with contextlib.suppress(PlsError):
                assert loaded.apply(table).x.shape == trained.rows.x.shape
                assert loaded.response(table).shape == trained.y.shape
        holder[key] = sound
    assert refused > len(places) / 2
