"""
Octane from NIR spectra
=======================

Can a near-infrared spectrum stand in for the engine test of a gasoline's octane number?
The data are 60 samples at 401 wavelengths (Kalivas 1997). As in the vignette of R's
pls, the first 50 calibrate and the last 10 test.
"""

# %%
# Look at the data
# ----------------
# There is a row per sample: the octane number, then a column per wavelength in nm.

from plsmodels import compare, datasets, plsr

gasoline = datasets.load("gasoline")
train, test = gasoline.iloc[:50], gasoline.iloc[50:]
print(gasoline.iloc[:3, :6], end="\n\n")

# %%
spectra = gasoline.drop(columns="octane").rename(columns=int).T
spectra.plot(legend=False, color="C0", lw=0.4, xlabel="nm", ylabel="log(1/R)")

# %%
# Fit and validate
# ----------------
# One call fits, validates and chooses the number of components: the fewest whose error
# is within one standard error of the best. The headline figure is nested, so it pays
# for that choice too.

fit = plsr("octane ~ .", train, cv="loo")
print(fit.summary(), end="\n\n")

# %%
fit.plot("validation")

# %%
# Test on new samples
# -------------------
# The test error, 0.23 octane, agrees with the cross-validated 0.25. The predictions
# are low by 0.11 on average, and all ten intervals hold the measured value.

print("Test samples")
print(fit.evaluate(test).round(3).to_string(), end="\n\n")
predicted = fit.predict(test, interval="prediction")
print(predicted.assign(measured=test["octane"]).round(2), end="\n\n")

# %%
fit.plot("predicted", newdata=test)

# %%
# The same numbers as R
# ---------------------
# The ``R`` columns were printed by pls 2.8-1 for
# ``m <- plsr(octane ~ NIR, ncomp = 10, data = gasoline[1:50, ], validation = "LOO")``,
# with ``RMSEP(m)`` and ``RMSEP(m, newdata = gasoline[51:60, ])``.

five = fit.update(ncomp=5)
errors = five.cv.table[["rmsep"]].set_axis(["leave-one-out"], axis=1)
errors["R"] = [1.5451, 1.3570, 0.2966, 0.2524, 0.2476, 0.2398]
errors["test"] = [five.evaluate(test, ncomp=a)["rmsep"] for a in errors.index]
errors["R test"] = [1.5369, 1.1696, 0.2445, 0.2341, 0.3287, 0.2780]
print("RMSEP beside R's pls")
print(errors.round(4), end="\n\n")

# %%
# Which wavelengths matter?
# -------------------------
# The band near 1,206 nm leads: more absorbance there means a lower octane number. The
# intervals come from the leave-one-out fits.

fit.plot("coefficients", intervals=fit.jackknife())

# %%
# Would another treatment do better?
# ----------------------------------
# Preprocessing goes in the formula, so it is redone in every fold and applied to new
# spectra. On identical folds, no alternative is clearly better than the raw spectra.

plain = fit.update(cv=10)
candidates = {
    "raw spectra": plain,
    "SNV": plain.update(formula="octane ~ snv(.)"),
    "first derivative": plain.update(formula="octane ~ savgol(., 11, 2, 1)"),
    "principal components": plain.update(method="pca"),
}
print(compare(candidates, repeats=5), end="\n\n")

# %%
# Do the new spectra look like the old?
# -------------------------------------
# They do not. Their scores (T²) are ordinary, but every test spectrum has a residual
# (Q) beyond the limit, mostly from the last few wavelengths. The coefficients there are
# fairly small, and the predictions survived. It is still a difference between the two
# sets to explain before the calibration goes into use.

print("Distances of the test spectra from the calibration")
print(fit.outliers(test).round(3), end="\n\n")
residual = fit.contributions(test).sum()
print(f"Share of Q from 1,686 nm up: {residual['1686':].sum() / residual.sum():.0%}")

# %%
fit.plot("outliers", newdata=test)

# %%
# ``fit.report("octane.html")`` writes the calibration report as one page, and
# ``fit.save("octane.pls")`` keeps the model for ``plsmodels.load``.
