"""Continuum regression (Stone & Brooks 1990), for one response.

With G = X'X, s = X'y and γ = α/(1-α), each unit weight r maximises
(r's)² (r'Gr)^(γ-1), with its score orthogonal to the earlier ones. In the eigenbasis
of G on what is left (eigenvalues e, with s as d) every stationary point is a ridge
direction d/(e + δ), so the search is along one curve (Sundberg 1993).
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, dot, eigen, flip, ratio, unit
from ..path import Path
from ..spaces import GRAM_NOISE
from ..spectrum import Spectrum
from ..task import Task
from .pca import pca
from .pls import pls


def _best_direction(e: Array, d: Array, gamma: float) -> Array:
    """``e`` (F, P, 1, r) is relative to its largest value, and ``d`` has length 1."""

    def candidate(log_shift: Array) -> tuple[Array, Array, Array]:
        shift = np.exp(log_shift)
        gaps = e + shift[..., None] if gamma < 1 else shift[..., None] + (1 - e)
        z = unit(d / gaps)
        variance = np.maximum(dot(z * z, e), 1e-300)
        stationary = gamma * variance / abs(1 - gamma) - (gamma > 1)
        return z, variance, shift - stationary

    low = gamma * GRAM_NOISE if gamma < 1 else 1e-16
    grid = np.linspace(np.log(low), np.log(2 * max(gamma, 1) / abs(1 - gamma)), 100)
    z, variance, excess = candidate(grid)
    # There can be several stationary points: bracket the best, then bisect.
    criterion = np.log(dot(z, d) ** 2 + 1e-300) + (gamma - 1) * np.log(variance)
    crossing = (excess[..., :-1] < 0) & (excess[..., 1:] >= 0)
    height = np.maximum(criterion[..., :-1], criterion[..., 1:])
    best = np.where(crossing, height, -np.inf).argmax(-1)[..., None]
    below, above = grid[best], grid[best + 1]
    for _ in range(48):
        middle = (below + above) / 2
        early = candidate(middle)[2] < 0
        below, above = np.where(early, middle, below), np.where(early, above, middle)
    return candidate(below)[0]


def continuum(task: Task, ncomp: int) -> Path:
    alpha = task.parameter
    if alpha in (0.5, 1):
        return (pls if alpha == 0.5 else pca)(task, ncomp)
    spectrum = Spectrum.of(task, ncomp)
    values = spectrum.values[:, :, None]
    cross = spectrum.response * np.sqrt(values)
    if alpha == 0:
        for a in range(ncomp):
            spectrum.follow(ratio(cross, values)[:, :, 0] * (a == 0))
        return spectrum.path
    # Rows of `axes` are the eigenvectors of G among the weights still allowed.
    e, axes = values, np.eye(values.shape[-1])
    for a in range(ncomp):
        d = (cross @ flip(axes)) * (e > 0)
        d *= (dot(d, d) > 1e-26 * dot(cross, cross))[..., None]
        z = _best_direction(ratio(e, e[..., :1]), unit(d), alpha / (1 - alpha))
        spectrum.follow((z @ axes)[:, :, 0])
        if a + 1 < ncomp:
            banned = unit(z * e)
            allowed = np.eye(e.shape[-1]) - flip(banned) @ banned
            eigenvalues, turn = eigen((allowed * e) @ allowed)
            e, axes = eigenvalues[:, :, None], turn @ axes
            e = np.where(e > GRAM_NOISE * values[..., :1], e, 0.0)
    return spectrum.path
