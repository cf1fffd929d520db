"""How good a stretch of a run is, for final effort to choose by."""

from typing import NamedTuple

import numpy as np

from ..control.common.part import Part
from ..control.tracker.base import Tracker
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..rollout.loop import stacked
from ..shot import ASSIST_LEVER_M, GRAVITY_M_S2, TICK_HZ
from ..staging.stage import Actor, Moment

FALLEN = 25.0
"""The fault of a tick spent fallen."""
TROUBLE = 2.0
"""A fault worth searching over."""
_UNDISTURBED_M, _AFTER_A_HIT_M = (0.09, 0.1, 0.25), (0.22, 0.35, np.inf)
"""Of pose, of balance and from the path."""
_POLISHING = 7.0
"""How much more pose and assist count where nothing else is wrong."""
_HEIGHT_M = 0.12
_ASSIST = 0.15
_SHAKE_M_S2 = 30.0


class Judgement(NamedTuple):
    """Per moment of a run."""

    misses: Array
    """Signed errors, each scaled so that 1 is where an animator would begin to object."""
    faults: Array
    """Their squares, plus assist and shake, eased so that only a fall reaches `FALLEN`."""
    pose_m: float
    assist_n: float
    """This and `pose_m` are the means that a user is shown."""


def on_its_clip(actor: Actor) -> Tracker | None:
    """Its tracker, while that follows the character's own clip. Nothing else is searched."""
    controller = actor.controller
    return controller if isinstance(controller, Tracker) and not actor.fallen else None


def judge(part: Part, moments: list[Moment], hit: bool, polishing: bool = False) -> Judgement:
    """After a hit the character may stray and hurry: it is held to the part it is playing."""
    model, reference, size = part.model, part.reference, part.model.size
    actors = [moment.actors[part.character] for moment in moments]
    memories = [tracker.memory if (tracker := on_its_clip(actor)) else None for actor in actors]
    states = stacked(
        [
            actor._replace(state=memory.terrain.frame.to_local(actor.state)) if memory else actor
            for actor, memory in zip(actors, memories, strict=True)
        ]
    )
    ticks = [m.gait.tick if hit and m else at.tick for at, m in zip(moments, memories, strict=True)]
    joints = model.origins_m(states.rotations, states.com_m) / size
    apart = joints - model.origins_m(reference.rotations[ticks], reference.com[ticks, 0]) / size
    off_pose = joints - joints[:, :1] - reference.source_m[ticks] / size
    off_pose *= np.array([[body.strength > 0] for body in model.spec.bodies])
    off_m = np.array([memory.off_balance_m if memory else 0j for memory in memories])
    pose_m, balance_m, path_m = _AFTER_A_HIT_M if hit else _UNDISTURBED_M
    fuss = _POLISHING if polishing else 1.0
    misses = np.column_stack(
        [
            fuss * off_pose.reshape(len(apart), -1) / (pose_m * model.count**0.5),
            apart[:, 0] / (path_m, path_m, _HEIGHT_M),
            np.column_stack([off_m.real, off_m.imag]) / (balance_m * size),
        ]
    )
    total = (misses**2).sum(axis=1)
    assist = rot.length(np.array([actor.assist for actor in actors])) / (1, ASSIST_LEVER_M)
    total += rot.length(fuss * assist / (model.mass_kg * GRAVITY_M_S2 * _ASSIST)) ** 2 / 2
    if len(moments) > 4:
        shaking = joints if hit else apart
        shake = (shaking[4:] - 2 * shaking[2:-2] + shaking[:-4]) * (TICK_HZ / 2) ** 2
        total[2:-2] += np.log1p(rot.dot(shake, shake).mean(axis=1) / _SHAKE_M_S2**2) / 2
    total[[memory is None for memory in memories]] = 0  # hanging is nobody's fault
    fallen = np.array([actor.fallen for actor in actors])
    faults = np.where(fallen, FALLEN, total / (1 + total / (0.8 * FALLEN)))
    return Judgement(misses, faults, rot.length(off_pose).mean(), assist[:, 0].mean())
