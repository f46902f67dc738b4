"""Reduced-rank regression: principal components of the least-squares fitted values."""

from __future__ import annotations

import numpy as np

from ...arrays import dot, ratio
from ..path import Path
from ..spectrum import Spectrum
from ..task import Task
from .pls import response_mixes


def rrr(task: Task, ncomp: int) -> Path:
    spectrum = Spectrum.of(task, ncomp)
    fitted = response_mixes(spectrum.response, spectrum.response) @ spectrum.response
    strength = dot(fitted, fitted)
    fitted *= (strength > 1e-14 * strength[..., :1])[..., None]
    slopes = ratio(fitted, np.sqrt(spectrum.values)[:, :, None])
    for a in range(ncomp):
        spectrum.follow(
            slopes[:, :, min(a, slopes.shape[2] - 1)] * (a < slopes.shape[2])
        )
    return spectrum.path
