"""The analysis of Nguyen & Rocke (2002), and the leave-one-out that their tables imply.

``paper_loo`` is here to reproduce those tables. Do not judge a model by it.
"""

import numpy as np
import pandas as pd

from plsmodels import compare, plsda

# Each cell of the paper's tables pairs a classifier with a reduction.
CLASSIFIERS = {
    "LD": {"classifier": "logistic", "firth": False},
    "QDA": {"classifier": "qda"},
}
REDUCTIONS = {"PLS": "pls", "PC": "pca"}
PAIRS = ["LD-PLS", "LD-PC", "QDA-PLS", "QDA-PC"]


def model(data, pair, genes=None):
    """A t screen to ``genes``, three components, then a classifier of ``cls``."""
    rule, reduction = pair.split("-")
    options = {"method": REDUCTIONS[reduction], "select": genes, **CLASSIFIERS[rule]}
    return plsda("cls ~ .", data, ncomp=3, cv="loo", calibrate=False, **options)


def honest_loo(data, genes=None, pairs=PAIRS):
    """Rows classed correctly when every step is redone without them."""
    fits = {pair: model(data, pair, genes) for pair in pairs}
    return compare(fits).table["correct"].astype(int)


def paper_loo(data, genes=None, pairs=PAIRS):
    """The same when only the classifier is refitted, on scores that saw every row."""
    scores, correct = {}, {}
    for pair in pairs:
        rule, reduction = pair.split("-")
        if reduction not in scores:
            once = plsda("cls ~ .", data, 3, method=REDUCTIONS[reduction], select=genes)
            scores[reduction] = once.scores().assign(cls=data["cls"])
        # Three principal components of three columns only rotate and rescale them,
        # which neither classifier notices.
        fit = model(scores[reduction], f"{rule}-PC")
        correct[pair] = len(data) - len(fit.misclassified())
    return pd.Series(correct)


def shuffled_accuracy(data, shuffles):
    """The mean accuracy of LD-PLS on 50 genes, in %, once the classes mean nothing."""
    random, correct = np.random.default_rng(0), []
    for _ in range(shuffles):
        noise = data.assign(cls=random.permutation(data["cls"]))
        correct.append(
            [f(noise, 50, ["LD-PLS"]).item() for f in (paper_loo, honest_loo)]
        )
    means = pd.DataFrame(correct, columns=["paper's LOO", "honest LOO"]).mean()
    means["always the larger class"] = data["cls"].value_counts().max()
    return 100 * means / len(data)


def published(rows):
    """A table of the paper, from its rows written as ``"58/54/57/54"``."""
    cells = {label: pd.to_numeric(row.split("/")) for label, row in rows.items()}
    return pd.DataFrame(cells, PAIRS).T


def side_by_side(tables, form="{:.0f}"):
    """Tables with a column per pair, each as one column of ``a/b/c/d`` cells."""
    return pd.DataFrame(
        {
            name: table[PAIRS].map(form.format).agg("/".join, axis=1)
            for name, table in tables.items()
        }
    ).to_string()
