"""One character's walk: all that stays the same in every run."""

from __future__ import annotations

import numpy as np

from .cycle import Cycle
from .dynamics import Model
from .gait_files import preset_gait
from .leg_tasks import LegTasks
from .muscles import Gains
from .paper_servos import PaperServos
from .pendulum import Pendulum
from .physique import Physique, first_place
from .route import Route
from .shot import Shot, ticks_for
from .upper_body import UpperBody
from .walk import Walk


class Walking:
    def __init__(self, shot: Shot, model: Model) -> None:
        walk = shot.walk or Walk(preset_gait("walk"))
        self.gait, self.blind, self.body = walk.gait, walk.blind, Physique(model)
        gait, body = self.gait, self.body
        place_m, facing = first_place(shot, model)
        self.route = route = Route(
            walk, body, complex(*place_m[:2]), facing, shot.clip.rate_hz, ticks_for(shot.clip)
        )
        place_m[:2] = route.start_m.real, route.start_m.imag
        self.stand = body.standing(place_m, route.first.facing)
        """The clip that it starts in."""
        self.notices = route.notices + [
            "SIMBICON has no assist, which a get-up needs, so the get-ups are not used."
        ] * bool(shot.get_ups)
        self.straightest_rad = max(state.stance_knee_rad for state in gait.states)
        self.rocked_m = -body.heel_m * np.sin(
            max(gait.states[-1].swing_ankle_rad, 0)
        ) + body.ball_m * np.sin(max(-gait.states[-1].swing_ankle_rad, 0))
        self.cycle = Cycle(gait, body)
        self.pendulum = Pendulum(gait, body, self.cycle)
        self.upper_body, self.tasks = UpperBody(gait, body), LegTasks(body)
        self.passing = body.passing_pairs()
        inertias = model.moved_inertias_kg_m2(self.stand.rotations[0])
        self.gains = Gains.of(shot.muscles, inertias * np.where(model.in_leg, 0, 1))
        """The legs answer to their tasks alone."""
        self.paper = (
            PaperServos(gait, body, self.cycle.ends, self.gains) if gait.method == "paper" else None
        )
        self.steered = not self.paper or any(
            each is not None for each in (walk.speed_m_s, walk.path_m, walk.mark_m)
        )
