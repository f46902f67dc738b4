"""Arrays to weights, scores and loadings, for one problem or a batch.

A batch has two leading axes: F weightings of the rows (folds, bootstrap draws) by
P arrangements of the outcome (permutations). Either may have length one and
broadcast. Vectors lie along the last axis.

Sizes: n rows, p predictors, q responses, k fixed terms (the intercept and the
covariates), A components, L linear predictors per row (1 unless multinomial).
"""
