"""
The tables of Nguyen & Rocke
============================

Nguyen & Rocke (2002, Bioinformatics 18:39) found that PLS classifies tumours better
than principal components do. Can their tables be reproduced, and do they mean what they
seem to?

A cell ``a/b/c/d`` counts the samples classed correctly by LD-PLS, LD-PC, QDA-PLS and
QDA-PC: logistic or quadratic discrimination, on three PLS or principal components of
the genes that pass a t screen. A row is the number of those genes.
"""

# %%
# Two kinds of leave-one-out
# --------------------------
# plsmodels selects the genes and builds the components again without each held-out
# sample. The paper's numbers are much closer to a protocol that does both once, on all
# the samples, and refits only the classifier. That is an inference from the numbers.
# The protocol is no option of the package, so the file ``paper_protocol.py``, which
# must lie beside this script, builds it from public calls:
#
# .. literalinclude:: ../../vignettes/paper_protocol.py
#    :start-at: def model(
#    :end-before: def shuffled_accuracy(

import warnings

import numpy as np
import pandas as pd
from paper_protocol import (
    honest_loo,
    paper_loo,
    published,
    shuffled_accuracy,
    side_by_side,
)

from plsmodels import ConvergenceWarning, datasets, plsda

# The paper's plain logistic fit has no finite estimate when the scores separate.
warnings.simplefilter("ignore", ConvergenceWarning)


def reproduce(data, paper):
    """Print a table three ways, and return its distance from the paper in each cell."""
    tables = {"published": paper}
    for name, loo in {"paper's LOO": paper_loo, "honest LOO": honest_loo}.items():
        tables[name] = pd.DataFrame({n: loo(data, n) for n in paper.index}).T
    print(side_by_side(tables))
    return (tables["paper's LOO"] - paper).abs()


# %%
# Table 8: colon, 62 samples
# --------------------------
# The paper's protocol comes within two samples of every published cell. In the paper,
# PLS leads PCA by two to five samples throughout. Validated honestly, it is ahead in
# some cells and behind in others.

raw = datasets.load("colon")
colon = np.log(raw.drop(columns="tissue")).assign(cls=raw["tissue"])
table_8 = {
    50: "58/54/57/54",
    100: "58/53/56/52",
    500: "56/53/57/53",
    1000: "57/52/56/54",
}
distance = reproduce(colon, published(table_8))
assert distance.max(axis=None) <= 2

# %%
# Table 9: lung against renal cell lines, 18 samples
# --------------------------------------------------
# Every PLS cell matches, and the others are within two. Honest validation finds at
# least three errors where the paper has at most one. These data have 6,830 genes to
# the paper's 6,814.

nci60 = datasets.load("nci60").rename(columns={"cancer": "cls"})
nci60 = nci60[nci60["cls"].isin(["NSCLC", "RENAL"])]
table_9 = {
    50: "18/17/18/18",
    100: "18/17/18/18",
    500: "18/18/18/17",
    1000: "18/18/18/17",
}
distance = reproduce(nci60, published(table_9))
assert distance.max(axis=None) <= 2
assert distance[["LD-PLS", "QDA-PLS"]].max(axis=None) == 0

# %%
# Shuffle the labels
# ------------------
# With shuffled labels there is nothing to find, yet the paper's protocol scores 100% on
# the cell lines. Matching Table 9 therefore says nothing about lung or renal cancer.
# The honest figure is no better than guessing, as it must be.

leukemia = datasets.load("leukemia").rename(columns={"subtype": "cls"})
sets = {"colon": colon, "nci60": nci60, "leukemia": leukemia}
accuracy = {name: shuffled_accuracy(data, 10) for name, data in sets.items()}
print(pd.DataFrame(accuracy).round(1))

# %%
pd.DataFrame(accuracy).T.plot.bar(
    rot=0, ylabel="% correct", ylim=(0, 125), title="Shuffled labels"
).legend(ncols=3, loc="upper center", frameon=False, fontsize="small")

# %%
# Table 12: what the components explain
# -------------------------------------
# Principal components follow the variance of the genes (``x``), whether or not it has
# to do with the class (``y``). PLS gives up a little of the first for much more of the
# second. After a screen to 50 genes, the first component of each is nearly the same.
#
# This is the paper's pattern but not its numbers: the bundled leukemia table is
# filtered and standardised differently, and the paper's 50 genes are Golub's list.

shares = {}
for genes, select in {"all genes": None, "50 genes": 50}.items():
    for method in ("pls", "pca"):
        fit = plsda("cls ~ .", leukemia, ncomp=3, method=method, select=select)
        shares[genes, method] = 100 * fit.explained_variance()[["x", "y"]].unstack()
print(pd.DataFrame(shares).T.round(1))

# %%
# The other tables
# ----------------
# Tables 2 to 7 and 10 to 12 need raw leukemia and lymphoma data that do not ship with
# the package. Given a folder of them, this command reproduces those tables, checks each
# against the paper and lists what does not reproduce; ``--help`` describes the files::
#
#     python vignettes/nguyen_rocke_tables.py FOLDER
#
# Table 1 cannot be reproduced: no public copy of its ovarian data was found.
