"""
Transcription factor activities
===============================

A transcription factor's activity is hard to measure, but it shows in the genes that the
factor regulates. Which factors change when *Escherichia coli* is moved to another
carbon source? Boulesteix & Strimmer (2005) answer by regressing expression on the
regulatory network, with the genes as rows. The data are from Kao et al. (2004).
"""

# %%
# Look at the data
# ----------------
# Both tables have a row for each of 100 genes. Connectivity says whether each of 16
# factors activates (1) or represses (-1) the gene. Expression has 23 samples, named by
# their time in minutes.

from plsmodels import datasets, tfa

connectivity = datasets.load("ecoli_connectivity")
expression = datasets.load("ecoli_expression")
print(connectivity.iloc[:4, :8])
print(expression.iloc[:4, :6])

# %%
# Estimate the activities
# -----------------------
# The tables are aligned by gene label, and the number of components is chosen by how
# well the expression of held-out genes is predicted.

result = tfa(connectivity, expression)
print(result)

# %%
# How much does the network explain?
# ----------------------------------
# ``result.fit`` is an ordinary ``plsr`` fit. The network predicts better than a
# shuffled one, but it explains little of the variance of held-out genes: about 3% over
# ten draws of the folds, with a wide spread. (The test's observed value is from one
# draw, at its best number of components.) Read the activities as rough.

validation = result.fit.cross_validate(repeats=10, nested=True)
print(validation.performance[["q2", "q2_sd"]].round(3).to_string())
print(result.fit.permutation_test(n=99))

# %%
# Which factors change?
# ---------------------
# Average the replicates, and take the five factors with the widest range. Most of the
# change comes between one and three hours.

minutes = expression.columns.str.split(".").str[1].astype(int).rename("minutes")
course = result.activities.T.groupby(minutes).mean()
widest = (course.max() - course.min()).nlargest(5).index
print(course[widest].round(2))
course[widest].plot(style=["o-", "s-", "^-", "v-", "D-"], ylabel="activity")

# %%
# The curves look alike for a reason: each is a mix of the same two meta-factors. The
# first is nearly constant, and the second carries the switch.

result.metafactors.groupby(minutes).mean().plot(
    style=["o-", "s-"], ylabel="meta-factor"
)

# %%
# An activity rests on the factor's target genes, and several of these have only a few.

print((connectivity[widest] != 0).sum().to_string())
