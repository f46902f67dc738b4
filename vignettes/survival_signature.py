"""
A survival signature
====================

Does gene expression predict survival, and does it add to what the clinic already knows?
The first question is put to 240 patients with diffuse large B-cell lymphoma (Rosenwald
et al. 2002), and the second to 144 with breast cancer (van de Vijver et al. 2002).
"""

# %%
# Look at the data
# ----------------
# ``time`` is in years and ``event`` is 1 for a death. Put a third of the patients aside
# before anything is fitted.

import tempfile
from pathlib import Path

from plsmodels import datasets, plscox

dlbcl = datasets.load("dlbcl")
train = dlbcl.sample(160, random_state=0)
test = dlbcl.drop(train.index)
print(dlbcl.iloc[:3, :6])

# %%
# Fit and validate
# ----------------
# With 7,399 genes the training concordance means nothing. The held-out one, about 0.60
# where 0.5 is chance, is a modest signal.

fit = plscox("Surv(time, event) ~ .", train)
print(fit.summary())

# %%
# Risk groups
# -----------
# Each patient is placed by a model that never saw them, and the p-value comes from
# repeating all of it on shuffled outcomes.

groups = fit.risk_groups(n=99)
print(groups)
fit.plot("risk_groups", result=groups)

# %%
# Test on new patients
# --------------------
# The concordance holds up. At each time, the predicted curves have a lower Brier score
# than one Kaplan-Meier curve for everybody.

print(fit.evaluate(test).round(3).to_string())
print(fit.accuracy_over_time(test, times=[1, 3, 5, 8]).round(3))

# %%
# These are the curves of the test patients at the lowest, middle and highest risk.

ranked = fit.predict(test).sort_values().index
three = test.loc[ranked[[0, len(ranked) // 2, -1]]]
print(fit.predict(three, type="survival", times=[1, 3, 5]).round(2))
fit.plot("survival", newdata=three)

# %%
# Do the genes add to the clinical covariates?
# --------------------------------------------
# ``adjust()`` keeps tumour size, nodes, receptor status, grade and age out of the
# components and unshrunk, so the genes have to explain what those leave.

nki70 = datasets.load("nki70")
formula = "Surv(time, event) ~ . + adjust(Diam + N + ER + Grade + Age)"
breast = plscox(formula, nki70)
print(breast.added_value(n=99))

# %%
# The genes raise the held-out concordance from 0.68 to 0.74, a gain that no shuffle
# reaches. These 70 genes come from an earlier study. Had they been picked by looking at
# these patients, no validation could undo it: give ``plscox`` all the genes, and let
# ``select=`` do the picking.
#
# Check the model
# ---------------
# There is no sign that the genes' effect changes with time. The overall test does
# reject, as it does for the clinical covariates alone, and grade has the smallest
# single p-value. A fuller analysis would try ``strata(Grade)``.

print(breast.proportional_hazards().round(3))

# %%
# Report the signature
# --------------------
# The signature is ``coef()``: a weight for each covariate and gene. Overfitting
# inflates those, so report the calibrated hazard ratios. The bootstrap shows how stable
# the leading weights are.

ratios = breast.hazard_ratios()[["calibrated", "calibrated_per_sd"]]
print(ratios.loc[breast.vip().nlargest(5).index].round(2))
stability = breast.bootstrap(n=500)
breast.plot("forest", intervals=stability)

# %%
# ``report`` writes the data, a methods paragraph, the held-out performance and the
# figures as one page.

with tempfile.TemporaryDirectory() as folder:
    breast.report(Path(folder) / "signature.html")
