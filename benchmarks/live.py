"""Plays live mode against the clock on the wall, pulling and hitting as a user might.

    .venv/bin/python -m benchmarks.live [--minutes 10]

The character is `iterating`'s, and Blender evaluates its skin, but nothing is drawn. Every fifth
hit knocks it down. Memory is read from /proc, so this runs on Linux.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from pathlib import Path

from .iterating import add_character  # isort: skip (it keeps NumPy to one thread)

import numpy as np

import poise
from poise.blender_addon.live.session import Session

_POLL_S, _ROUND_S, _PULL_S, _HIT_AT_S = 0.004, 6.0, 1.0, 2.5
_PULL_M = 0.4
_KICKS_M_S = (0.5, 0.9, 1.2, 0.7, 3.5)


class Player:
    def __init__(self, session: Session) -> None:
        self.session, self.ticks_s, self.speeds = session, list[float](), list[float]()

    def tick(self) -> bool:
        time.sleep(_POLL_S)
        began_s = time.perf_counter()
        if shown := self.session.tick(began_s):
            self.ticks_s.append(time.perf_counter() - began_s)
            self.speeds += [self.session.pace.speed] if self.session.pace else []
        return shown

    def play(self, seconds: float) -> None:
        until_s = time.perf_counter() + seconds
        while time.perf_counter() < until_s:
            self.tick()

    def pull(self, way: np.ndarray) -> float:
        """Returns the wait for the first frame that it has acted on."""
        session, began_s = self.session, time.perf_counter()
        session.hand = 0, session.figures[0].place("hand.L"), _PULL_M * way
        if session.worker.is_busy:  # That frame was asked for before the pull.
            while not self.tick():
                pass
        while not self.tick():
            pass
        waited_s = time.perf_counter() - began_s
        self.play(_PULL_S)
        session.hand = None
        return waited_s


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    minutes, draws = parser.parse_args().minutes, np.random.default_rng(0)
    poise.register()
    session = Session(add_character())
    while not Player(session).tick():
        pass
    print(
        "| Minute | Frames at real time | Slowest | Pull, median and most [ms] "
        "| Blender's share of a frame [ms] | Blender [MB] | Worker [MB] |\n" + "|---" * 7 + "|"
    )
    for minute in range(1, minutes + 1):
        player, waits_s = Player(session), []
        for index in range(round(60 / _ROUND_S)):
            heading = np.exp(2j * np.pi * draws.random())
            way = np.array([heading.real, heading.imag, 0])
            waits_s.append(player.pull(way))
            player.play(_HIT_AT_S - _PULL_S)
            session.hit(0, session.figures[0].place("chest"), way, _KICKS_M_S[index % 5])
            player.play(_ROUND_S - _HIT_AT_S)
        print(
            f"| {minute} | {np.mean(np.greater(player.speeds, 0.95)):.1%} "
            f"| {min(player.speeds):.0%} "
            f"| {1e3 * np.median(waits_s):.0f}, {1e3 * max(waits_s):.0f} "
            f"| {1e3 * np.median(player.ticks_s):.1f} | {resident_mb(os.getpid()):.0f} "
            f"| {resident_mb(session.worker.pid):.0f} |"
        )
    session.close()
    poise.unregister()


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang as Python shuts down.
