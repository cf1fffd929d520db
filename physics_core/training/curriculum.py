"""Chooses what to rehearse next, from how the last rehearsals went."""

from statistics import fmean

import numpy as np

from .rehearsal import Episode, Scene

FIRST_VIGOUR, _LEAST_VIGOUR = 0.6, 0.15
_STAYING_UP = 0.7
"""Pushes and hills grow while a larger share of new scenes than this ends with no fall."""
_MOST_TRIES = 3


class Curriculum:
    def __init__(self, count: int, vigour: float) -> None:
        self._count, self.vigour = count, vigour
        self._scenes: list[Scene] = []
        self._again: list[Scene] = []

    def scenes(self, random: np.random.Generator) -> list[Scene]:
        """For one rollout: new ones, then retries."""
        seeds = random.integers(2**62, size=self._count - len(self._again)).tolist()
        self._scenes = [Scene(seed, self.vigour) for seed in seeds] + self._again
        return self._scenes

    def note(self, episodes: list[Episode]) -> tuple[float, float]:
        """Takes those of the latest scenes. Returns the reward per step of the new ones, and the
        share of them that had no fall."""
        played = list(zip(self._scenes, episodes, strict=False))  # A stopped rollout is short.
        new = [episode for scene, episode in played if not scene.tries]
        stayed_up = fmean(not episode.terminated for episode in new)
        self.vigour = min(max(self.vigour + (stayed_up - _STAYING_UP) / 2, _LEAST_VIGOUR), 1.0)
        # A fall has more to teach than a push that was easy, so its scene comes twice more.
        self._again = [
            scene._replace(tries=2 * scene.tries + twin)
            for scene, episode in played
            if episode.terminated and scene.tries < _MOST_TRIES
            for twin in (1, 2)
        ][: self._count // 2]
        return fmean(np.concatenate([episode.rewards for episode in new])), stayed_up
