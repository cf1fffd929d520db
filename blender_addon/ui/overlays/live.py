"""What live mode draws: the hand's spring, bodies that no rig shows, and a line of status."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...live.session import Session
from .geometry import BLOW, IN_LINE, Drawing, balls, solid

_HAND_M = 0.025
_SLOW = 0.9


def drawings(session: Session) -> Iterator[Drawing]:
    figures, job = session.figures, session.job
    for figure, own in zip(figures, (job, *job.others), strict=False):
        if own.source.controls:
            yield Drawing(solid(*figure.capsules_m()), IN_LINE, in_front=False)
    if session.hand and figures:
        who, place, gone = session.hand
        ends = figures[who].place(place.body).centre, place.centre + gone
        ends_m = np.array(ends) * job.source.metres_per_unit
        yield Drawing(ends_m[None], BLOW, width=3.0)
        yield Drawing(balls(ends_m, _HAND_M * figures[who].ragdoll.size), BLOW)


def status(session: Session) -> str:
    if session.pace is None or session.frame is None:
        return "Live: getting ready"
    text = f"Live: frame {session.frame_number}"
    if (speed := session.pace.speed) < _SLOW:
        text += f", at {speed:.0%} of real time on this machine"
    return text
