"""
Classifying tumours
===================

Can gene expression tell colon tumours from normal tissue, and how often will it be
wrong on new samples? The data are 62 samples of 2,000 genes (Alon et al. 1999). The
procedure is that of Nguyen & Rocke (2002): screen the genes, reduce them to a few PLS
components, and classify on those.
"""

# %%
# Look at the data
# ----------------
# The intensities span several orders of magnitude, so the formula will log them. Always
# answering "tumor" would be wrong 35% of the time: that is the error to beat.

from plsmodels import datasets, plsda

colon = datasets.load("colon")
print(colon["tissue"].value_counts().to_string())
print(colon.drop(columns="tissue").stack().describe().round(1).to_string())

# %%
# Fit and validate
# ----------------
# Keep 50 genes and take three components, as the paper does. The genes are chosen again
# in every fold, so a held-out sample has had no part in the model that classifies it.

fit = plsda("tissue ~ log(.)", colon, ncomp=3, select=50)
print(fit.summary())

# %%
# The score plot shows training samples, so its separation flatters. The ROC curve is
# from held-out ones.

fit.plot()

# %%
# Is it more than luck?
# ---------------------
# Each shuffle of the labels repeats the screen, the fit and the validation. None does
# as well as the real labels.

test = fit.permutation_test(n=199)
print(test)

# %%
# How much does the error depend on the split?
# --------------------------------------------
# A great deal, with 21 test samples: quote the mean, not one split.

splits = fit.rerandomize(n=50, train_size=2 / 3)
print(splits.table[["cv_error", "test_error"]].agg(["mean", "min", "max"]).round(3))

# %%
# Which genes?
# ------------
# ``selected`` is the share of resamples in which a gene passed the screen. Some of the
# leading genes nearly always do, and others come and go.

print(fit.bootstrap(n=500))

# %%
# Classify new samples
# --------------------
# Hold back the last six samples. The textbook probabilities are overconfident: 97% sure
# of the one wrong answer. The default ones are shrunk to what held-out samples support,
# and the predicted class is the same.

new = colon.iloc[-6:]
rest = fit.update(data=colon.iloc[:-6])
textbook = rest.update(calibrate=False)
answers = new[["tissue"]].assign(
    predicted=rest.predict(new),
    p_tumor=rest.predict(new, type="prob")["tumor"],
    textbook=textbook.predict(new, type="prob")["tumor"],
)
print(answers.round(3))

# %%
# More than two classes
# ---------------------
# The call is the same for four childhood tumours (Khan et al. 2001). Here the numbers
# of genes and of components are both tuned, so the held-out figures are nested: each
# fold tunes for itself. They include an error that the tuning table would have hidden.

srbct = plsda("tumor ~ log(.)", datasets.load("srbct"), select=[25, 100, 400])
print(srbct.summary())

# %%
srbct.plot("scores")
