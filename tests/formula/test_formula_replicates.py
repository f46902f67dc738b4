"""Replicates are kept together without being asked, and nothing else is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from plsmodels import DataError, plscox, plsda, plsr
from plsmodels.formula import build

IDS = np.repeat([f"S{i}" for i in range(30)], 3)
NUMBERS = np.repeat(np.arange(1, 31), 3)


def scans():
    """Thirty samples of noise, each measured three times."""
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(30, 60)), 3, 0) + 0.1 * rng.normal(size=(90, 60))
    y = np.repeat(rng.uniform(1, 9, 30), 3)
    return pd.DataFrame(x).add_prefix("g").assign(y=y, event=NUMBERS % 4 > 0)


def found(left, table, outcome="numeric"):
    return build(f"{left} ~ g0 + g1", table, outcome=outcome, find_groups=True).groups


@pytest.mark.parametrize(
    "call, left", [(plsr, "y"), (plsda, "y > 5"), (plscox, "Surv(y, event)")]
)
def test_replicates_are_validated_as_if_given_as_groups(call, left):
    table, formula = scans().assign(sample_id=IDS), f'{left} ~ starts_with("g")'
    given = call(formula, table, 2, groups="sample_id")
    assert not any("replicates" in note for note in given.notes)
    for data in (table, table.set_index("sample_id")):
        fit = call(formula, data, 2)
        pd.testing.assert_frame_equal(fit.cv.table, given.cv.table)
        assert "'sample_id'" in fit.notes[0] and "30 groups" in fit.notes[0]


def test_the_user_can_choose_otherwise():
    from sklearn.model_selection import KFold

    table = scans().drop(columns="event").set_index(IDS)
    assert plsr("y ~ .", table, 5).cv.table.q2[5] < 0.2
    for choice in (
        {"groups": range(90)},
        {"cv": np.arange(90) % 3},
        {"cv": KFold(5, shuffle=True, random_state=0)},
    ):
        fit = plsr("y ~ .", table, 5, **choice)
        assert fit.cv.table.q2[5] > 0.9 and not fit.notes


@pytest.mark.parametrize("left, outcome", [("y", "numeric"), ("y > 5", "classes")])
@pytest.mark.parametrize(
    "label",
    [
        lambda t: t.assign(mouse=NUMBERS),
        lambda t: t.assign(patient=NUMBERS * 1.0),
        lambda t: t.assign(vial=pd.Categorical(NUMBERS)),
        lambda t: t.set_index(NUMBERS),
        lambda t: t.set_index([NUMBERS, np.arange(90) % 3]),
    ],
)
def test_any_kind_of_label_serves(label, left, outcome):
    assert_array_equal(found(left, label(scans()), outcome), NUMBERS - 1)


def test_the_coarsest_label_wins_and_unlabelled_rows_stand_alone():
    table = pd.concat([scans().assign(vial=NUMBERS + k * 30) for k in (0, 1)])
    table = table.assign(donor=[None, "", *IDS[2:], *IDS]).reset_index(drop=True)
    groups = found("y", table)
    assert list(np.bincount(groups)) == [4] + [6] * 29 + [1, 1]


def test_stacked_scans_of_the_same_samples_are_replicates():
    table = pd.concat([scans()[k::3].reset_index(drop=True) for k in range(3)])
    assert_array_equal(found("y", table), np.tile(np.arange(30), 3))


def test_look_alikes_are_not_replicates():
    table, rng = scans(), np.random.default_rng(1)
    score, rows = rng.integers(0, 20, 90), np.arange(90)
    stacked = table.set_index(rows % 30)
    for data, outcome in [
        (stacked.assign(y=rows % 30 < 15), "classes"),
        (stacked.assign(y=rows % 2), "classes"),
        (stacked.assign(y=2.0 ** (rows % 30)), "numeric"),
        (stacked, "numeric"),
        (table.assign(y=rows // 15 % 2, batch_id=rows // 15), "classes"),
        (table.assign(y=rows // 9, name=IDS[rows // 9 * 3]), "classes"),
        (table.assign(y=score > 9, score=score), "classes"),
        (table.assign(y=score), "counts"),
        (table.assign(y=rows > 86, vial=IDS), "numeric"),  # as chance would have it
        (table.assign(lists=[[1]] * 90), "numeric"),
    ]:
        assert found("y", data, outcome) is None


@pytest.mark.parametrize("labels", [IDS, NUMBERS])
def test_a_repeating_identifier_is_sent_to_groups_first(labels):
    with pytest.raises(DataError, match=r"\. Pass groups='sample_id' if"):
        plsr("y ~ .", scans().assign(sample_id=labels))
    with pytest.raises(DataError) as error:
        plsr("y ~ .", scans().assign(sample_id=labels)[::3])
    assert "groups" not in str(error.value)
