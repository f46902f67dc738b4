"""How far rows lie within the components (T²) and off them (Q), and what is too far."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, gram_of, ratio


def moments(values: Array, weights: Array) -> Array:
    """The total weight, the mean, the variance and the skewness."""
    total, mean = weights.sum(), np.average(values, weights=weights)
    variance = weights @ (values - mean) ** 2 / (total - 1)
    cubes = weights @ ratio(values - mean, np.sqrt(variance)) ** 3
    return np.array(
        [total, mean, variance, cubes * total / max((total - 1) * (total - 2), 1)]
    )


def box_limit(moments: Array, alpha: float) -> float:
    """The quantile of a scaled χ² with this mean and variance (Box 1954).

    As in mdatools, the degrees of freedom in the quantile are rounded down.
    """
    from scipy.special import chdtri

    _, mean, variance, _ = moments
    if not variance > 0:
        return float(mean)
    freedom = 2 * mean**2 / variance
    return float(mean / freedom * chdtri(max(np.floor(freedom), 1), alpha))


def shifted_limit(moments: Array, alpha: float, *, fresh: bool) -> float:
    """The quantile of a scaled χ², shifted so that it has this skewness too.

    Q is often a steady floor of noise plus a few skewed terms, which two moments miss.
    For ``fresh`` rows it allows, as a t interval does, for the moments being estimated.
    """
    from scipy.special import chdtri, ndtr, stdtrit

    total, mean, variance, skewness = moments
    if not variance > 0:
        return float(mean)
    if fresh:
        alpha = ndtr(stdtrit(total - 1, alpha) * np.sqrt(1 + 1 / total))
    freedom = 8 / max(skewness, 2 * np.sqrt(variance) / mean) ** 2
    return float(
        mean + (chdtri(freedom, alpha) - freedom) * np.sqrt(variance / (2 * freedom))
    )


def ordinary(values: Array) -> Array:
    """Which values are not gross outliers, which would hide by widening the limits."""
    roots = np.cbrt(values)  # near normal for a χ² (Wilson & Hilferty 1931)
    centre = np.median(roots)
    spread = 1.4826 * np.median(np.abs(roots - centre))
    return (roots <= centre + 8 * spread) | (spread == 0)


def hotelling_limit(n: float, ncomp: int, alpha: float) -> float:
    from scipy.special import fdtri

    return float(ncomp * (n - 1) / (n - ncomp) * fdtri(ncomp, n - ncomp, 1 - alpha))


def jackson_mudholkar_limit(residuals: Array, weights: Array, alpha: float) -> float:
    """The limit of Q from the eigenvalues of the residuals' covariance (1979)."""
    from scipy.special import ndtri

    scaled = residuals * np.sqrt(weights / (weights.sum() - 1))[:, None]
    gram = gram_of(scaled if len(scaled) < scaled.shape[1] else scaled.T)
    one, two, three = np.trace(gram), (gram**2).sum(), (gram * (gram @ gram)).sum()
    if not two > 0:
        return 0.0
    h = max(1 - 2 * one * three / (3 * two**2), 0.001)
    base = (
        1 + ndtri(1 - alpha) * h * np.sqrt(2 * two) / one + two * h * (h - 1) / one**2
    )
    return float(one * base ** (1 / h))
