"""
When to use generalised PLS
===========================

``plsda`` builds components as if the class were a number, and then fits a classifier to
them. ``gpls`` puts the outcome's likelihood inside the PLS step. When is that worth it?

=========================================================== =========
You need                                                    Use
=========================================================== =========
A class for each sample, QDA, priors, sparse PLS or OPLS    ``plsda``
Odds ratios and probabilities from one logistic model       ``gpls``
Counts, or an ``offset()``                                  ``gpls``
=========================================================== =========
"""

# %%
# Classes: the two are about as accurate
# --------------------------------------
# On identical folds of the colon data, their errors differ by about one sample in 62.
# The probabilities are another matter. Those of textbook PLS-DA have a worse log loss
# than the 0.65 of ignoring the genes. ``plsda`` repairs them afterwards with a factor
# fitted on held-out rows; ``gpls`` relies on its ridge penalty, which is enough here.

import numpy as np
import pandas as pd

from plsmodels import compare, datasets, gpls, plsda

colon = datasets.load("colon")
logistic = gpls("tissue ~ log(.)", colon)
discriminant = plsda("tissue ~ log(.)", colon)
fits = {
    "gpls": logistic,
    "plsda": discriminant,
    "textbook plsda": discriminant.update(calibrate=False),
}
print(compare(fits, repeats=3).table[["error", "log_loss", "auc"]].round(3))

# %%
# So the coefficients of ``gpls`` are the log odds ratios behind the very probabilities
# that it predicts. Each is small, because the effect is spread over 2,000 genes.

print(logistic.ratios().loc[logistic.vip().nlargest(5).index].round(3))

# %%
# Counts: simulated relapses
# --------------------------
# **These data are simulated**, so that the truth is known. Each of 300 patients is
# followed for a different time. The relapse rate rises by 3% with each year of age, and
# with a hidden process that shows in the first 30 of 500 genes. Two other processes
# move all the genes and have no effect on relapse.

random = np.random.default_rng(0)
n, p = 300, 500
processes = random.normal(size=(n, 3))
effects = np.vstack([np.arange(p) < 30, 0.7 * random.normal(size=(2, p))])
names = [f"gene_{j}" for j in range(1, p + 1)]
genes = pd.DataFrame(processes @ effects + random.normal(size=(n, p)), columns=names)
years, age = random.uniform(0.5, 5, n), random.normal(60, 10, n)
rate = np.exp(-0.5 + 0.7 * processes[:, 0] + 0.03 * (age - 60))
patients = genes.assign(relapses=random.poisson(rate * years), years=years, age=age)
train, test = patients.iloc[:200], patients.iloc[200:]

# %%
# The offset turns counts into rates, and ``adjust()`` leaves the effect of age
# unshrunk: its estimate is close to the true 0.03.

formula = "relapses ~ . + adjust(age) + offset(log(years))"
counts = gpls(formula, train, family="poisson")
print(counts.summary())

# %%
counts.plot("validation")

# %%
# VIP finds most of the genes that matter, and on new patients the genes lower the
# deviance that age and follow-up leave.

found = counts.vip().nlargest(30).index.isin(names[:30]).sum()
print(f"True genes among the 30 largest VIP: {found}")
scores = {
    "age and follow-up": counts.evaluate(test, ncomp=0),
    "with the genes": counts.evaluate(test),
}
print(pd.DataFrame(scores).round(2))

# %%
counts.plot("predicted", newdata=test)
