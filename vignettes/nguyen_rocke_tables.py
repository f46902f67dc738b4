"""Tables 2-7 and 10-12 of Nguyen & Rocke (2002), Bioinformatics 18:39, from raw data.

Usage: python vignettes/nguyen_rocke_tables.py FOLDER

The data do not ship with plsmodels. FOLDER holds three files:

golub.csv.gz     Golub et al. (1999), a row per sample: sample (1-72), split (train or
                 test), cls (ALL or AML), then the 7,129 probes as published.
golub_genes.csv  A row per probe: probe, golub50 (1 for the study's 50 predictors) and
                 present_train (its present calls among the 38 training arrays).
lymphoma.csv.gz  Alizadeh et al. (2000) in the version of Dudoit et al. (2002): sample,
                 cls (BCLL, FL or DLBCL), then 4,682 log ratios.

Each table is checked against the paper, and the exit status is 1 if any check fails.
Tables 8 and 9 need only bundled data: see published_tables.py.
"""

import argparse
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from paper_protocol import (
    PAIRS,
    REDUCTIONS,
    honest_loo,
    model,
    paper_loo,
    published,
    shuffled_accuracy,
    side_by_side,
)

from plsmodels import ConvergenceWarning, compare, plsda

PLS, PC = ["LD-PLS", "QDA-PLS"], ["LD-PC", "QDA-PC"]
GENES = [50, 100, 500, 1000, 1500]
EXPRESSED = {"A": 1554, "B": 1076, "C": 864, "D": 662, "E": 246}
SPLITS = 100

PAPER_2_LOO = published(dict.fromkeys(GENES, "38/38/38/38"))
PAPER_2_TEST = published(
    {
        50: "33/33/28/30",
        100: "32/32/29/30",
        500: "31/31/32/28",
        1000: "31/31/31/28",
        1500: "31/30/30/28",
    }
)
PAPER_3_LOO = published(
    {
        50: "36.00/34.08/35.99/34.92",
        100: "35.88/33.29/35.89/34.89",
        500: "36.00/34.32/36.00/35.09",
        1000: "36.00/32.95/36.00/34.57",
        1500: "36.00/32.51/36.00/33.79",
    }
)
PAPER_3_TEST = published(
    {
        50: "34.72/33.66/34.63/34.63",
        100: "34.30/32.92/34.80/34.58",
        500: "34.73/34.08/34.53/34.60",
        1000: "34.82/32.50/34.77/34.09",
        1500: "34.71/32.11/34.67/33.66",
    }
)
PAPER_4_LOO = published({50: "38/36/38/36"})
PAPER_4_TEST = published({50: "33/27/31/31"})
PAPER_5_LOO = published({50: "99.56/96.44/99.56/97.00"})
PAPER_5_TEST = published({50: "95.94/94.17/96.44/95.44"})
PAPER_6_LOO = published(
    {50: "72/73/73/72", 100: "72/71/72/73", 500: "72/71/73/73", 1000: "72/70/73/73"}
)
PAPER_10_LOO = published(
    {
        "A": "38/32/38/32",
        "B": "38/31/38/32",
        "C": "38/32/38/31",
        "D": "38/31/38/31",
        "E": "38/29/38/22",
    }
)
# The gap is printed as 71.05%, which no count out of 34 gives.
PAPER_10_TEST = published(
    {
        "A": "31/25/31/28",
        "B": "31/25/32/28",
        "C": "31/25/31/28",
        "D": "31/25/31/30",
        "E": "27/22//17",
    }
)
# Percentages of the variance of X, then of y, for each of three components.
PAPER_12 = {
    ("set A", "PLS"): [26.4713, 27.1942, 5.0562, 50.0156, 26.0319, 17.7467],
    ("set A", "PC"): [44.4644, 10.5679, 5.3219, 2.3520, 38.2658, 14.6836],
    ("50 genes", "PLS"): [46.2635, 14.7372, 7.2307, 86.1931, 3.4223, 4.4394],
    ("50 genes", "PC"): [46.3143, 19.3407, 5.3636, 84.9414, 0.7407, 0.1557],
}
# The same from plsr and pcr of R's pls, with scale = TRUE, on the data used here.
R_12 = {
    ("set A", "PLS"): [13.7270, 18.5827, 9.5525, 76.8841, 10.9111, 6.3574],
    ("set A", "PC"): [23.6487, 12.5283, 8.1837, 3.9273, 36.3278, 34.9563],
    ("50 genes", "PLS"): [54.3110, 9.6413, 3.1720, 86.6034, 5.0091, 3.7018],
    ("50 genes", "PC"): [54.3873, 10.3113, 6.0736, 84.8100, 3.7448, 0.0009],
}

LEGEND = """\
A cell a/b/c/d counts the samples classed correctly by LD-PLS/LD-PC/QDA-PLS/QDA-PC:
logistic or quadratic discrimination on three PLS or principal components. A row is a
number of genes, or a set of them. "Paper's LOO" is leave-one-out that refits only the
classifier. That the paper did so is an inference from its numbers, and it is the column
checked against them. "Honest LOO" also selects the genes and builds the components
again without each sample, as plsmodels always does."""

NOT_REPRODUCED = [
    "No table matches in every cell; the PLS columns come closest. The paper does not "
    "say how it logs negative intensities. Here they are clipped to [100, 16000].",
    "Table 1: no public copy of the ovarian data was found.",
    "Tables 2 and 4: the scores separate the training classes, so the logistic fit "
    "has no estimate. Its counts depend a little, and its probabilities wholly, on "
    "where a solver stops. The paper's probabilities are not compared.",
    "Tables 3, 5, 7 and 11: the paper's random splits are unknown.",
    "Tables 6 and 7: these are other data, with 43 DLBCL, 29 BCLL and 4,682 genes "
    "against the paper's 45, 29 and 4,227. Equal counts are a coincidence.",
    "Tables 10, 11 and 12 (set A): no threshold tried gives the paper's sets of "
    "expressed genes. Sets of the same sizes stand in, ranked by present calls and "
    "then by mean intensity. Table 11 is checked only for PLS being ahead of PCA.",
    "Table 12: the percentages are R's but not the paper's, by up to 27 points. An "
    "unreported rescaling of each array is the likely cause.",
    "The paper's leave-one-out figures are not estimates of accuracy on new samples: "
    "the protocol that reproduces them does nearly as well on shuffled labels.",
]


def heading(text):
    print(f"\n{text}\n{'=' * len(text)}")


def show(tables, form="{:.0f}"):
    print(side_by_side(tables, form).replace("nan", " ?"), end="\n\n")


def check(claim, holds):
    print(f"{'ok    ' if holds else 'FAILED'}  {claim}", flush=True)
    return bool(holds)


def within(what, found, expected, tolerance):
    """Check the cells that ``expected`` has a value for."""
    gaps = np.abs(np.asarray(found, float) - np.asarray(expected, float))
    gap = gaps[~np.isnan(np.asarray(expected, float))].max()
    return check(f"{what}: off by {gap:.3g}, allowed {tolerance:g}", gap <= tolerance)


def by_row(function, cases):
    """``cases`` maps each row's label to its table and its number of genes to keep."""
    return pd.DataFrame({label: function(*case) for label, case in cases.items()}).T


def original_split(cases):
    """The study's own 38 training and 34 test samples: both LOOs, and test counts."""

    def test_counts(data, genes):
        train, test = data.iloc[:38], data.iloc[38:]
        wrong = {p: model(train, p, genes).misclassified(test) for p in PAIRS}
        return {pair: len(test) - len(rows) for pair, rows in wrong.items()}

    train = {label: (data.iloc[:38], genes) for label, (data, genes) in cases.items()}
    return (
        by_row(paper_loo, train),
        by_row(honest_loo, train),
        by_row(test_counts, cases),
    )


def random_halves(cases, paper_splits, honest_splits):
    """Means over unstratified halvings: both LOOs of one half, and test counts.

    Leave-one-out within a split is the slow part, so it may use fewer than SPLITS.
    """
    print(
        f"Random splits averaged: paper's LOO {paper_splits}, "
        f"honest LOO {honest_splits}, test {SPLITS}.\n"
    )

    def mean_paper_loo(data, genes):
        halves = (data.sample(frac=0.5, random_state=i) for i in range(paper_splits))
        return sum(paper_loo(half, genes) for half in halves) / paper_splits

    fits = {
        (label, pair): model(data, pair, genes)
        for label, (data, genes) in cases.items()
        for pair in PAIRS
    }
    inside = compare(fits, n=honest_splits, stratify=False)
    unvalidated = {label: fit.update(cv=None) for label, fit in fits.items()}
    outside = compare(unvalidated, n=SPLITS, stratify=False)
    return (
        by_row(mean_paper_loo, cases),
        inside.wide("cv_correct"),
        outside.wide("test_correct"),
    )


def table_2(leukemia):
    heading("Table 2: leukemia, 38 training and 34 test samples")
    loo, honest, test = original_split({n: (leukemia, n) for n in GENES})
    show({"published LOO": PAPER_2_LOO, "paper's LOO": loo, "honest LOO": honest})
    show({"published test": PAPER_2_TEST, "test": test})
    yield within("LOO, PLS", loo[PLS], PAPER_2_LOO[PLS], 0)
    yield within("LOO, PC", loo[PC], PAPER_2_LOO[PC], 1)
    yield within("test", test, PAPER_2_TEST, 3)


def table_3(leukemia):
    heading("Table 3: leukemia, 36 training and 36 test samples")
    loo, honest, test = random_halves({n: (leukemia, n) for n in GENES}, 25, SPLITS)
    tables = {"published LOO": PAPER_3_LOO, "paper's LOO": loo, "honest LOO": honest}
    show(tables, "{:.2f}")
    show({"published test": PAPER_3_TEST, "test": test}, "{:.2f}")
    yield within("LOO, PLS", loo[PLS], PAPER_3_LOO[PLS], 0.2)
    yield within("LOO, PC", loo[PC], PAPER_3_LOO[PC], 2.5)
    yield within("test, PLS", test[PLS], PAPER_3_TEST[PLS], 1)
    yield within("test, PC", test[PC], PAPER_3_TEST[PC], 2.5)


def table_4(golub50):
    heading("Table 4: Golub's 50 genes, 38 training and 34 test samples")
    print("The list was chosen on the training samples, which flatters both LOOs.\n")
    loo, honest, test = original_split({50: (golub50, None)})
    show({"published LOO": PAPER_4_LOO, "paper's LOO": loo, "honest LOO": honest})
    show({"published test": PAPER_4_TEST, "test": test})
    yield within("LOO, LD-PLS", loo["LD-PLS"], PAPER_4_LOO["LD-PLS"], 0)
    yield within("test, LD-PLS", test["LD-PLS"], PAPER_4_TEST["LD-PLS"], 0)
    yield within("LOO, others", loo, PAPER_4_LOO, 2)
    yield within("test, others", test, PAPER_4_TEST, 2)
    wrong = model(golub50.iloc[:38], "LD-PLS").misclassified(golub50.iloc[38:])
    yield check("LD-PLS misses sample 66 alone", list(wrong.index) == [66])


def table_5(golub50):
    heading("Table 5: Golub's 50 genes, % correct of 36 training and 36 test samples")
    print("The list was chosen on 38 of these samples, which flatters every column.")
    counts = random_halves({50: (golub50, None)}, 50, SPLITS)
    loo, honest, test = (100 * table / 36 for table in counts)
    tables = {"published LOO": PAPER_5_LOO, "paper's LOO": loo, "honest LOO": honest}
    show(tables, "{:.2f}")
    show({"published test": PAPER_5_TEST, "test": test}, "{:.2f}")
    yield within("LOO", loo, PAPER_5_LOO, 1)
    yield within("test", test, PAPER_5_TEST, 2.5)


def table_6(lymphoma):
    heading("Table 6: lymphoma, 72 samples (the paper has 74)")
    cases = {n: (lymphoma, n) for n in PAPER_6_LOO.index}
    loo, honest = by_row(paper_loo, cases), by_row(honest_loo, cases)
    show({"published LOO": PAPER_6_LOO, "paper's LOO": loo, "honest LOO": honest})
    yield check("LOO: at most 2 errors", (loo >= len(lymphoma) - 2).all(axis=None))


def table_7(lymphoma):
    heading("Table 7: lymphoma, 36 training and 36 test samples (the paper has 37)")
    cases = {n: (lymphoma, n) for n in PAPER_6_LOO.index}
    loo, honest, test = random_halves(cases, 5, 5)
    show({"paper's LOO": loo, "honest LOO": honest, "test": test}, "{:.2f}")
    print("The paper's test mean for LD-PLS on 50 genes is 35.57 of 37.")
    yield check("LOO: at most 2 errors", (loo >= 36 - 2).all(axis=None))
    yield check("test: at most 2 errors", (test >= 36 - 2).all(axis=None))


def table_10(expressed):
    heading("Table 10: expressed genes, 38 training and 34 test samples")
    loo, honest, test = original_split({k: (v, None) for k, v in expressed.items()})
    show({"published LOO": PAPER_10_LOO, "paper's LOO": loo, "honest LOO": honest})
    show({"published test": PAPER_10_TEST, "test": test})
    yield within("LOO, PLS", loo[PLS], PAPER_10_LOO[PLS], 1)
    yield within("test, PLS", test[PLS], PAPER_10_TEST[PLS], 3)
    yield pls_ahead(test)


def table_11(expressed):
    heading("Table 11: expressed genes, 36 training and 36 test samples")
    cases = {name: (data, None) for name, data in expressed.items()}
    loo, honest, test = random_halves(cases, 5, 5)
    show({"paper's LOO": loo, "honest LOO": honest, "test": test}, "{:.2f}")
    yield pls_ahead(test)


def pls_ahead(test):
    ahead = test[PLS].to_numpy() > test[PC].to_numpy()
    return check("test: PLS is ahead of PC in every set, by LD and QDA", ahead.all())


def table_12(sets):
    heading("Table 12: % of variance explained by each component, 38 training samples")
    rows = {}
    for name, reduction in PAPER_12:
        fit = plsda("cls ~ .", sets[name].iloc[:38], 3, method=REDUCTIONS[reduction])
        shares = 100 * fit.explained_variance()
        rows[name, reduction] = [*shares["x"], *shares["y"]]
    columns = ["x1", "x2", "x3", "y1", "y2", "y3"]
    found, paper, r = (pd.DataFrame(t, columns).T for t in (rows, PAPER_12, R_12))
    print(pd.concat({"published": paper, "here": found}).round(2), end="\n\n")
    yield within("against R's pls", found, r, 1e-4)
    first = found.loc["50 genes", "y1"], paper.loc["50 genes", "y1"]
    yield within("50 genes, y by the first component", *first, 1)
    totals = (t.loc[[("set A", "PLS")], "y1":].sum(axis=1) for t in (found, paper))
    yield within("set A, y by three PLS components", *totals, 1)
    weak = found.loc[("set A", "PC"), "y1"] < 5
    yield check("set A: the first PC explains under 5% of y", weak)


def shuffled_labels(leukemia):
    heading("Shuffled labels: % correct, 38 leukemia samples, LD-PLS on 50 genes")
    accuracy = shuffled_accuracy(leukemia.iloc[:38], 25)
    print("Means of 25 shuffles.", accuracy.round(1).to_string(), "", sep="\n")
    paper, honest, guess = accuracy
    yield check("the paper's LOO finds over 95% in noise", paper > 95)
    yield check("the honest LOO does not beat guessing", honest <= guess)


def read_leukemia(folder):
    """All the logged genes, Golub's 50, and the expressed sets; training rows first."""
    raw = pd.read_csv(folder / "golub.csv.gz", index_col="sample")
    raw = pd.concat([raw[raw["split"] == part] for part in ("train", "test")])
    probes = pd.read_csv(folder / "golub_genes.csv", index_col="probe")
    logged = np.log(raw[probes.index].astype(float).clip(100, 16000))
    ranked = probes.assign(mean=logged.iloc[:38].mean()).sort_values(
        ["present_train", "mean"], ascending=False
    )

    def table(genes):
        return pd.concat([raw["cls"], logged[genes].copy()], axis=1)

    expressed = {name: table(ranked.index[:size]) for name, size in EXPRESSED.items()}
    return table(probes.index), table(probes.index[probes["golub50"] == 1]), expressed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    try:
        leukemia, golub50, expressed = read_leukemia(folder)
        lymphoma = pd.read_csv(folder / "lymphoma.csv.gz", index_col="sample")
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing. See --help for the files.")
    lymphoma = lymphoma[lymphoma["cls"] != "FL"]

    # The paper's plain logistic fit has no finite estimate on most of these data.
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(LEGEND)
    results = [
        *table_2(leukemia),
        *table_3(leukemia),
        *table_4(golub50),
        *table_5(golub50),
        *table_6(lymphoma),
        *table_7(lymphoma),
        *table_10(expressed),
        *table_11(expressed),
        *table_12({"set A": expressed["A"], "50 genes": golub50}),
        *shuffled_labels(leukemia),
    ]
    heading("What does not reproduce")
    for text in NOT_REPRODUCED:
        print(textwrap.fill(text, 79, initial_indent="- ", subsequent_indent="  "))
    print(f"\n{sum(results)} of {len(results)} checks passed.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
