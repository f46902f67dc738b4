"""What all class outcomes share: screens, measures and calibration.

A prediction is a log-probability per class, up to a constant; minus infinity for a
class that the training rows lacked. With two classes the second is the one modelled.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import BLOCK, Array, dot, flip, ratio, spans
from ..components import screens
from ..components.problems import Problems, Target
from ..threads import in_threads
from .base import HeldOut, Outcome

#: The log loss of a probability of 1e-15, so that one row cannot make it infinite.
WORST_LOG_LOSS = -np.log(1e-15)


def members(codes: Array, count: int) -> Array:
    """Class codes (..., 1, n) as indicators (..., K, n)."""
    return (codes == np.arange(count)[:, None]).astype(float)


def log_softmax(logits: Array) -> Array:
    """Over the classes, the second last axis. A single logit is the second class's."""
    if logits.shape[-2] == 1:
        common = np.log1p(np.exp(-np.abs(logits)))
        return (
            np.concatenate([np.minimum(-logits, 0), np.minimum(logits, 0)], -2) - common
        )
    logits = logits - logits.max(-2, keepdims=True)
    return logits - np.log(np.exp(logits).sum(-2, keepdims=True))


def log_odds(logp: Array) -> Array:
    """Each class against the rest, which keeps apart what probabilities round to 1."""
    rest = [np.delete(logp, k, -2) for k in range(logp.shape[-2])]
    return logp - np.stack([np.logaddexp.reduce(each, -2) for each in rest], -2)


def area_under_curve(score: Array, cases: Array, controls: Array) -> Array:
    """The weighted share of case-control pairs in order; a tie counts half."""
    order = np.argsort(score, -1)

    def ordered(values: Array) -> Array:
        if order.size == order.shape[-1]:  # one order for all, which is far quicker
            return values.take(order.ravel(), -1)
        shape = np.broadcast_shapes(values.shape, order.shape)
        return np.take_along_axis(np.broadcast_to(values, shape), order, -1)

    score, cases, controls = np.broadcast_arrays(
        *map(ordered, (score, cases, controls))
    )
    through = np.cumsum(controls, -1)
    rises = score[..., 1:] > score[..., :-1]
    below, not_above = through - controls, through.copy()
    if not rises.all():
        below[..., 1:] *= rises
        below = np.maximum.accumulate(below, -1)
        not_above[..., :-1][~rises] = np.inf
        not_above = np.minimum.accumulate(not_above[..., ::-1], -1)[..., ::-1]
    pairs = cases.sum(-1) * through[..., -1]
    return ratio(dot(cases, below + not_above) / 2, pairs, np.nan)


def _tilted(gaps: Array, known: Array, factor: Array) -> tuple[Array, Array]:
    """The mean and variance of a row's gaps (and a 0) under softmax(factor × gaps)."""
    odds = np.exp(factor[..., None, None] * gaps)
    if not known.all():
        odds *= known
    share = 1 / (1 + odds.sum(-2))
    odds *= gaps
    mean = odds.sum(-2) * share
    odds *= gaps
    return mean, odds.sum(-2) * share - mean**2


def calibration_factor(logp: Array, truth: Array, weights: Array) -> Array:
    """The f in (0, 1] under which softmax(f × logp) best fits Platt's targets.

    The targets, (n + 1)/(n + 2) for a true class of n rows, keep a flawless
    validation from licensing certainty. There is one f for each of ``weights`` (K, N).
    """
    known = np.isfinite(logp)
    gaps = np.where(known, logp - logp.max(-2, keepdims=True), 0.0)
    true = (truth * gaps).sum(-2)
    other = (gaps.sum(-2) - true) / np.maximum(known.sum(-2) - 1, 1)
    sizes, judged = weights @ flip(truth), (truth * known).sum(-2)
    doubt = (truth * (judged * (other - true))[..., None, :]) @ weights.T
    aim = (judged * true) @ weights.T + (doubt / flip(sizes + 2)).sum(-2)
    # The floor keeps the predicted class the most probable one.
    floor = 1e-6 / (1 - gaps.min((-1, -2)))
    # The leading class has no gap, so its odds are 1 whatever the factor.
    if logp.shape[-2] == 2:
        gaps, known = gaps.sum(-2, keepdims=True), np.min(known, -2, keepdims=True)
    else:
        order = np.argsort(logp, -2)[..., :-1, :]
        gaps, known = (np.take_along_axis(a, order, -2) for a in (gaps, known))

    def solve(factor: Array, weights: Array, aim: Array) -> Array:
        """(..., K), for K weightings; the start may be one for them all."""
        low, high = floor[..., None], np.ones(aim.shape)
        for _ in range(200):
            mean, variance = _tilted(
                gaps[..., None, :, :], known[..., None, :, :], factor
            )
            slope, curve = dot(mean, weights) - aim, dot(variance, weights)
            low = np.where(slope < 0, factor, low)
            high = np.where(slope < 0, high, factor)
            step = np.minimum(factor - ratio(slope, curve), 1.0)
            newton = (low <= step) & (step <= high)
            step = np.where(newton, step, np.sqrt(low * high))
            # A Newton step this short leaves an error of about its square.
            settled = np.abs(step - factor) <= np.where(newton, 1e-5, 1e-9) * factor
            factor = step
            if settled.all():
                break
        return factor

    weights = weights * judged[..., None, :]
    factor = floor[..., None]
    if aim.shape[-1] > 1:  # the weightings are alike, so their mean is a close start
        factor = solve(
            factor, weights.mean(-2, keepdims=True), aim.mean(-1, keepdims=True)
        )
    return np.moveaxis(solve(factor, weights, aim), -1, 0)


@dataclass(frozen=True)
class Classes(Outcome):
    count: int
    screen: str

    @property
    def measures(self) -> tuple[str, ...]:
        return ("error", "balanced_error", "log_loss", "auc")

    @property
    def comparable(self) -> tuple[str, ...]:
        # Pooled over folds, a weak model's AUC mostly reflects the folds' make-up.
        fair = [name for name in self.headline if name != "auc"]
        return tuple(sorted(fair, key=lambda name: name != "log_loss"))

    @property
    def evidence(self) -> str:
        return "auc"

    @property
    def width(self) -> int:
        return self.count

    def strata(self, target: Target) -> Array:
        return target.y[0, 0].astype(int)

    def members(self, problems: Problems) -> Array:
        """(1, P, K, n)"""
        return members(problems.target.y, self.count)[None]

    def estimable(self, problems: Problems) -> Array:
        return (problems.training.weights @ self.members(problems)[0, 0].T).min(1) > 0

    def rank(self, problems: Problems) -> screens.Ranking:
        return screens.CLASS_SCREENS[self.screen](problems, self.members(problems))

    @property
    def screen_key(self) -> Any:
        return self.screen

    def calibrated(self, held: HeldOut) -> Array:
        """Log-probabilities (P, C, K, N)."""
        if not self.calibrate:
            return log_softmax(held.flat)
        factors = np.moveaxis(self.factors(held), 0, -1)[..., None, held.fold]
        return log_softmax(factors * held.flat)

    def factor(self, held: HeldOut, weights: Array) -> Array:
        truth = members(held.y, self.count)
        step = BLOCK // 2 // (held.flat[:, 0].size * len(weights))  # within the cache
        parts = (held.flat[:, some] for some in spans(held.flat.shape[1], step))
        each = in_threads(lambda logp: calibration_factor(logp, truth, weights), parts)
        return np.concatenate(each, -1)

    def wrong(self, held: HeldOut) -> Array:
        logp, y = held.flat, held.y[:, :, 0]
        guess = logp[:, :, 1] > logp[:, :, 0] if self.count == 2 else logp.argmax(2)
        return (guess != y).astype(float)

    def surprise(self, held: HeldOut) -> Array:
        logp = np.take_along_axis(self.calibrated(held), held.y.astype(int), 2)[:, :, 0]
        return np.minimum(-logp, WORST_LOG_LOSS)

    def measure(self, held: HeldOut, name: str) -> Array:
        if name == "error":
            return held.mean(self.wrong(held))
        if name == "log_loss":
            return held.mean(self.surprise(held))
        truth = members(held.y, self.count) * held.weight
        sizes = truth.sum(-1)
        if name == "balanced_error":
            each = ratio(dot(truth, self.wrong(held)[:, :, None]), sizes)
        elif self.count == 2:
            odds = held.flat[:, :, 1] - held.flat[:, :, 0]
            return area_under_curve(odds, truth[:, :, 1], truth[:, :, 0])
        else:
            each = area_under_curve(log_odds(held.flat), truth, held.weight - truth)
        return np.where(sizes > 0, each, 0.0).sum(-1) / (sizes > 0).sum(-1)
