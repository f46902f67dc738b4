"""The recurrence under every method: scores grown one orthogonal step at a time.

A method only proposes directions. Each proposal's raw score Xw is made orthogonal to
the fixed terms and the earlier scores, which is what deflating X would do, and the
response is regressed on it. Held-out rows have no weight, so they are scored along
the way without influencing anything.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array, add_diagonal, dot, flip, ratio, take_rows
from .spaces import GRAM_DOUBT, Space


class Path:
    """Orthonormal scores: first the ``k`` fixed terms, then up to ``ncomp`` more.

    A problem that runs out of rank gets zero scores from there on.
    """

    def __init__(self, space: Space, ncomp: int) -> None:
        self.space, self.k = space, space.fixed.shape[2]
        batch = space.operator.problems.shape
        count, (q, m) = self.k + ncomp, space.response.shape[2:]
        self.basis = np.zeros((*batch, count, m))
        self.dual = np.zeros((*batch, count, m))  # the metric times the basis
        self.triangle = np.zeros((*batch, count, count))  # raw scores on the basis
        self.coef = np.zeros((*batch, q, count))  # the response on the basis
        self.residual = np.broadcast_to(space.response, (*batch, q, m)).copy()
        self.length = 0
        self.alive = np.ones(batch, dtype=bool)
        self.doubtful = np.zeros(batch, dtype=bool)
        self.converged = np.ones(batch, dtype=bool)
        #: Where some one-predictor fit behind a weight had no finite estimate.
        self.separated = np.zeros((*batch, ncomp), dtype=bool)
        #: The components to report, where they are not the ones that predict.
        self.shown: Path | None = None
        self._followed = False
        self._covectors: list[Array] = []
        self._weights: list[Array] = []
        self._values: Array | None = None
        for j in range(self.k):
            term = np.broadcast_to(space.fixed[:, :, j : j + 1], (*batch, 1, m))
            self._append(term, space.collinear[..., j])

    @property
    def ncomp(self) -> int:
        return self.length - self.k

    @property
    def live(self) -> Array:
        """(F, P, k + A): which scores exist."""
        return np.einsum("...ii->...i", self.triangle)[..., : self.length] > 0

    def _append(self, raw: Array, noise: Array) -> Array:
        j = self.length
        basis, dual = self.basis[:, :, :j], self.dual[:, :, :j]
        for _ in range(2 if j else 0):  # once leaves an error that grows with each step
            overlap = raw @ flip(dual)
            raw = raw - overlap @ basis
            self.triangle[:, :, j, :j] += overlap[:, :, 0]
        covector = self.space.metric(raw)
        square = dot(raw, covector)[:, :, 0]
        norm = np.sqrt(np.where(self.alive & (square > noise), square, 0.0))
        self.triangle[:, :, j, j] = norm
        shrink = ratio(1.0, norm)[..., None]
        np.multiply(raw[:, :, 0], shrink, out=self.basis[:, :, j])
        np.multiply(covector[:, :, 0], shrink, out=self.dual[:, :, j])
        self.length = j = j + 1
        # Against every score, not just the new one, to clear out rounding error.
        explained = self.residual @ flip(self.basis[:, :, :j])
        self.residual -= explained @ self.dual[:, :, :j]
        self.coef[..., :j] += explained
        return square

    def _extend(self, raw: Array, covector: Array | None, weight: Array) -> None:
        tried = self.alive
        if covector is not None:
            self.alive = tried & (weight > self.space.weight_noise)
        square = self._append(raw, self.space.score_noise)
        self.doubtful |= tried & self.space.doubts(covector, weight, square)
        self.alive = self.triangle[:, :, self.length - 1, self.length - 1] > 0

    def follow(
        self, covector: Array, image: Array | None = None, *, vetted: bool = False
    ) -> None:
        """Add the component whose weight is X'd. ``image`` is ``kernel(d)``, if known.

        Unless ``vetted``, d is a residual, and the path ends where X'd vanishes.
        """
        if image is None:
            image = self.space.kernel(covector)
        square = np.maximum(dot(covector, image)[:, :, 0], 0)
        shrink = ratio(1.0, np.sqrt(square))[..., None, None]
        self._followed = True
        self._covectors.append(covector * shrink)
        if vetted:
            self.alive = self.alive & (square > 0)
        self._extend(image * shrink, None if vetted else covector, square)

    def add(self, weight: Array) -> None:
        """Add the component with this weight (F, P, 1, width), of length 1 or 0."""
        self.alive = self.alive & weight.any((2, 3))
        self._extend(self.space.scores(weight), None, np.ones(self.alive.shape))
        self._weights.append(weight * self.alive[..., None, None])

    def weights(self) -> Array:
        """Unit-length weights (F, P, A, L × width); zero for a missing component."""
        if len(self._weights) != 1 or self._covectors:
            known = np.concatenate(self._weights or self._covectors, 2)
            if not self.alive.all():
                known *= self.live[..., self.k :, None]
            found = known if self._weights else self.space.weights(known)
            self._covectors, self._weights = [], [found]
        return self._weights[0]

    def _mixed_weights(self, mix: Array) -> Array:
        """``mix @ weights()``, without forming each weight if it is not yet known."""
        if self._weights:
            return mix @ self.weights()
        mix = mix * self.live[..., None, self.k :]
        return self.space.weights(mix @ np.concatenate(self._covectors, 2))

    def on_terms(self, coef: Array) -> tuple[Array, Array]:
        """Coefficients on the basis as those on the fixed terms and on the columns."""
        k, j, recipe = self.k, self.length, self.recipe()
        mix = coef @ recipe
        weights = self._mixed_weights(mix[..., k:])
        if self._followed and self.space.by_products and self._has_faint_score():
            # X'd rounds anew each time. A faint score magnifies that, so correct it.
            made = self.space.scores(weights) @ flip(self.dual[:, :, :j])
            missed = (mix[..., k:] @ self.triangle[:, :, k:j, :j] - made) @ recipe
            weights += self._mixed_weights(missed[..., k:])
            mix += missed
        return mix[..., :k], weights

    def _has_faint_score(self) -> bool:
        lengths = np.einsum("...ii->...i", self.triangle)[..., self.k :]
        faint = lengths**2 < GRAM_DOUBT * self.space.operator.size[..., None]
        return bool((faint & (lengths > 0)).any())

    def loadings(self) -> Array:
        """X'M times each component of the basis: (F, P, A, L × width)."""
        return self.space.weights(self.dual[:, :, self.k : self.length])

    def captured(self, loadings: Array) -> Array:
        """The sum of squares of X that each component takes: (F, P, A)."""
        return dot(loadings, loadings)

    def recipe(self) -> Array:
        """(F, P, J, J): each basis score as a mix of the fixed terms and raw scores."""
        live, j = self.live, self.length
        triangle = add_diagonal(self.triangle[..., :j, :j].copy(), ~live)
        return np.tril(np.linalg.inv(triangle)) * live[..., None] * live[..., None, :]

    def values(self, rows: Array | None = None) -> Array:
        """The basis on every row, or on ``rows``: (F, P, J, L, n or m)."""
        known = self._values
        if known is None or known.shape[2] != self.length:
            known = self.space.values(self.basis[:, :, : self.length], rows)
            self._values = known if rows is None else None
            return known
        return known if rows is None else take_rows(known, rows)

    def orthogonal(self, raw: Array) -> Array:
        """What is left of some scores beyond this path."""
        j = self.length
        return raw - (raw @ flip(self.dual[:, :, :j])) @ self.basis[:, :, :j]
