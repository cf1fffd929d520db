"""Plans for a body that is off its feet: a pose of the joints alone, which behaviours add to."""

from __future__ import annotations

import numpy as np

from ...dynamics.muscles import Gains
from ...dynamics.rigid_body import Dynamics
from ...maths.rotations import Array
from ...maths.swing_twist import from_swing_twist
from ...shot import Push
from ..behaviours.registry import with_behaviours
from ..common.part import Part
from ..common.plan import Fall, TickPlan
from ..whole_body.solver import Contacts
from .supports import NO_CONTACTS


def posed_plan(
    part: Part,
    time_s: float,
    dynamics: Dynamics,
    angles_rad: Array,
    gains: Gains,
    fall: Fall,
    *,
    contacts: Contacts = NO_CONTACTS,
    pushes: tuple[Push, ...] = (),
) -> TickPlan:
    """Toward a still pose that hangs from the pelvis, wherever that is."""
    model, state = part.model, dynamics.state
    rotations = np.concatenate([state.rotations[:1], model.neutrals @ from_swing_twist(angles_rad)])
    for body, parent in enumerate(model.parents.tolist(), 1):
        rotations[body] = rotations[parent] @ rotations[body]
    still = np.zeros_like(state.spins_rad_s)
    target = part.reference.at(0.0)._replace(
        rotations=rotations, spins_rad_s=still + state.spins_rad_s[0], turning=still
    )
    draft = TickPlan(
        part=part,
        time_s=time_s,
        dynamics=dynamics,
        target=target,
        gains=gains,
        tone=1.0,
        cue=part.cue(time_s),
        contacts=contacts,
        fall=fall,
        pushes=pushes,
    )
    return with_behaviours(draft)
