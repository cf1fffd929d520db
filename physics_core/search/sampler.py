"""Chooses which nudges to try next, from how those before turned out."""

import numpy as np

from ..maths import signals
from ..maths.rotations import Array
from .cost import FALLEN, TROUBLE
from .trials import POPULATION, Score

_MOST_GENERATIONS, _PATIENCE = 8, 2
_CAUTIONS = (0.03, 0.3, 3.0)
"""One guess is made with each: the higher, the shorter its step."""
_NEIGHBOURS = 30


class Sampler:
    """Tries random variations on the best so far, and Gauss-Newton steps fitted to them."""

    def __init__(self, knots: Array, score: Score, random: np.random.Generator) -> None:
        self._tried = [(knots, score)]
        """Best first."""
        self._random = random
        self._spread = min(0.2 + 0.12 * score.worst, 0.9)
        self._generations = self._stalls = 0

    @property
    def best(self) -> Array:
        return self._tried[0][0]

    @property
    def done(self) -> bool:
        worst = self._tried[0][1].worst
        good = self._generations > 1 and worst < 0.7 * TROUBLE
        patience = _PATIENCE + (worst == FALLEN)
        return good or self._stalls >= patience or self._generations == _MOST_GENERATIONS

    def ask(self) -> list[Array]:
        guesses = self._guesses() if self._generations else []
        centres = [self.best, (self.best + guesses[1]) / 2 if guesses else self.best]
        count = POPULATION - len(guesses)
        return guesses + [centres[i % 2] + self._variation() for i in range(count)]

    def tell(self, candidates: list[Array], scores: list[Score]) -> None:
        before = self._tried[0][1].cost
        self._tried += zip(candidates, scores, strict=True)
        self._tried.sort(key=lambda trial: trial[1].cost)
        stalled = self._tried[0][1].cost > 0.93 * before
        self._stalls = self._stalls + 1 if stalled else 0
        self._spread *= 0.7 if stalled else 0.9
        self._generations += 1

    def _variation(self) -> Array:
        """Changes some of the channels, for longer than one knot at a time."""
        knots, channels = self.best.shape
        noise = self._random.standard_normal((knots + 4, channels))
        noise = signals.smooth(noise, 0.7, keep_slope=False)[2:-2]
        return 1.5 * self._spread * noise * (self._random.random(channels) < 0.6)

    def _guesses(self) -> list[Array]:
        """The blends of the trials whose misses would cancel, if misses were linear in nudges."""
        near = self._tried[:_NEIGHBOURS]
        horizon = min(int(np.median([len(o.misses) for _, o in near])), len(near[0][1].misses))
        near = [(knots, score) for knots, score in near if len(score.misses) >= horizon]
        misses = np.array([score.misses[:horizon] for _, score in near])
        # Once a run has gone badly wrong, how much further it goes says little.
        misses /= np.sqrt(1 + (misses**2).sum(axis=2).mean(axis=0) / TROUBLE)[:, None]
        effects = (misses - misses[0]).reshape(len(near), -1)
        steps = np.array([knots - self.best for knots, _ in near])
        coupling, pull = effects @ effects.T, effects @ misses[0].ravel()
        doubt = np.diag(coupling.diagonal() + 1e-9)
        blends = (np.linalg.solve(coupling + c * doubt, -pull) for c in _CAUTIONS)
        return [self.best + np.tensordot(blend, steps, 1) for blend in blends]
