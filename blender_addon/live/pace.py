"""Keeps a performance in step with the clock on the wall, or lets it fall behind."""

from collections import deque

_MOST_BEHIND_S = 0.2
"""Time that is lost beyond this is not made up."""
_MEASURED_S = 1.5


class Pace:
    def __init__(self, samples_per_s: float, now_s: float) -> None:
        self._samples_per_s, self._began_s = samples_per_s, now_s
        self._lately = deque([(now_s, 0)])

    def due(self, sample: int, now_s: float) -> int:
        """How many samples to play, after this one."""
        behind_s = now_s - self._began_s - sample / self._samples_per_s
        if behind_s > _MOST_BEHIND_S:
            self._began_s, behind_s = self._began_s + behind_s - _MOST_BEHIND_S, _MOST_BEHIND_S
        if count := int(behind_s * self._samples_per_s + 1) * (behind_s >= 0):
            self._lately.append((now_s, sample + count))
        while len(self._lately) > 2 and self._lately[1][0] < now_s - _MEASURED_S:
            self._lately.popleft()
        return count

    @property
    def speed(self) -> float:
        """Of late, as a share of real time."""
        (from_s, first), (until_s, last) = self._lately[0], self._lately[-1]
        if until_s - from_s < _MEASURED_S:
            return 1.0
        return (last - first) / self._samples_per_s / (until_s - from_s)
