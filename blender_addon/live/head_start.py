"""Starts a simulation while the scene is still being read, if it seems that only hits have changed.

The guess is checked against the shot that is then read, so a wrong one only costs time.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from ...physics_core.cores import all_cores
from ...physics_core.rollout.equality import same
from ...physics_core.shot import Shot
from ..animation.evaluation_scene import backdrop_of
from ..animation.timeline import Clock
from ..pipeline import directions
from ..pipeline.character import Job
from ..preparing import prepare_saved
from ..processes.simulation_client import Worker, warm_up
from ..properties import saved_problems
from ..properties.references import object_of
from ..properties.to_settings import settings_of
from ..settings import Settings


class _Last(NamedTuple):
    armature_uid: int
    settings: Settings
    """Without its arrows."""
    shot: Shot
    clock: Clock


_last: list[_Last] = []


def prepared_and_running(armature: Any) -> tuple[Job, Worker]:
    guess = _guess(armature)
    worker = Worker(guess, all_cores(), warm=True) if guess else None
    try:
        if worker is None:
            warm_up()
        job = prepare_saved(armature)
        if not (worker and same(guess, job.shot)):
            if worker:
                worker.close()
            worker = Worker(job.shot, all_cores(), warm=True)
    except BaseException:
        if worker:
            worker.close()
        raise
    settings = settings_of(armature)
    clock = directions.shot_clock(settings, job.source)
    _last[:] = [_Last(job.armature_uid, replace(settings, arrows=()), job.shot, clock)]
    return job, worker


def forget() -> None:
    _last.clear()


def _guess(armature: Any) -> Shot | None:
    if not _last or _last[0].armature_uid != armature.session_uid or saved_problems(armature):
        return None
    (_, before, shot, clock), settings = _last[0], settings_of(armature)
    if replace(settings, arrows=()) != before or settings.trim:
        return None
    member = directions.Member(armature, settings)
    with backdrop_of([object_of(each.arrow) for each in settings.arrows], {}) as backdrop:
        pushes = tuple(directions.pushes(member, shot.ragdoll, backdrop, clock))
        hits = tuple(directions.hits(member, shot.ragdoll, backdrop, clock))
    if (pushes, hits) == (shot.pushes, shot.hits):
        return None
    return replace(shot, pushes=pushes, hits=hits)
