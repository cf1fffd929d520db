"""The balanced tracker: muscles that follow the clip, and tasks that keep the body up."""

from __future__ import annotations

import copy
from typing import Self

import numpy as np

from . import plane
from . import rotations as rot
from .assist import Allowance, full_ceilings
from .controllers import Command
from .dynamics import Dynamics, Model, State
from .footfalls import Footfalls
from .leg_reach import LegReach
from .momentum import pads_down
from .muscles import Errors, Gains, Muscles
from .reference import Reference, Target
from .rotations import UP, Array
from .shot import GRAVITY_M_S2, TICK_HZ, TICK_S, Push, Shot
from .startle import Startle, startle
from .stepping import Feeling, Stepper
from .whole_body import FIRST_GUESS, Contacts, Tasks, WholeBody
from .world import PHYSICS_HZ

T = dict(com=3.0, z=3.0, kz=9.0, pelvis=0.5, chest=0.1, kpel=14.0, swing=2.0, stance=8.0, kfoot=24.0, frot=0.03, kfrot=26.0,
  legs=0.15, touch=0.018, hip=0.02, spin=0.7, knee=0.05, kflight=6.0, press=0.004, rest=0.5, toe=0.75, slap=0.08, air=0.2, kk=25, brake=500, seek=6.0, lock=0.3)

_GIVE_SHARES = {"pelvis": 0.35, "spine": 0.7, "chest": 1.0, "head": 0.8}
_TWIST_SHARES = {"pelvis": 1.0, "spine": 0.7, "thigh": 0.5, "shin": 0.5, "foot": 0.0}


class Tracker:
    def __init__(self, shot: Shot, model: Model, reference: Reference) -> None:
        self.pushes: tuple[Push, ...] = ()
        self.ceilings = full_ceilings(shot.assist, model.mass_kg, reference.ticks)
        self._model, self._reference = model, reference
        self._falls = Footfalls(model, reference)
        self.stepper = Stepper(self._falls, back_to_path=shot.resume == "path")
        self._muscles = Muscles(model)
        inertias = model.moved_inertias_kg_m2(reference.rotations[0])
        legs = model.subtree[model.thighs].any(axis=0)[1:]
        self._gains = Gains.of(shot.muscles, inertias * np.where(legs, T["legs"], 1))
        parts = [name.partition(".")[0] for name in model.spec.names]
        self._give_shares = np.array([_GIVE_SHARES.get(part, 0.0) for part in parts])
        self._twist_shares = np.array([_TWIST_SHARES.get(part, 0.35) for part in parts])
        self._leg_m = model.spec.leg_m
        self._turned = np.array([0, model.spec.index("chest"), *model.feet])
        self._turn_rows = model.rows[self._turned].reshape(12, -1)
        self._knee_rows = model.rows[model.shins] - model.rows[model.thighs]
        self._knee_joints = np.array(model.shins) - 1
        self._com_rows = np.eye(3, 3 + 3 * model.count)
        self._pad_picks = np.eye(len(model.ball_bodies))[model.pads]
        self._contact_bodies = np.append(model.ball_bodies, np.repeat(model.feet, 2))
        self._tip_picks = np.hstack([np.zeros((2, len(model.ball_bodies))), np.eye(2).repeat(2, 1)])
        self._pads_down = pads_down(model, reference.balls_m)

        self._strain = FIRST_GUESS
        self._reach = LegReach()
        self._noticed_m = 0j
        self.debug = None

    @property
    def clock(self) -> float:
        return self.stepper.clock

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.stepper = self.stepper.fork()
        return twin

    def act(self, time_s: float, state: State) -> Command:
        model, stepper, tick = self._model, self.stepper, self.stepper.tick
        target = self._reference.at(stepper.clock, stepper.pace)
        dynamics = Dynamics(model, state)
        felt = startle(time_s, self.pushes, dynamics, self._falls.rate[tick])
        stepper.shaken |= felt.hit

        # Each foot is steered by the middle of the pads that it should be standing on.
        down = self._pads_down[tick].copy()
        for side, heel_rad in enumerate(self._reach.heels_rad):
            if heel_rad > 1e-3:
                down[side, :2] *= max(1 - heel_rad / 0.05, 1e-5)
        blend = (down / down.sum(axis=1, keepdims=True))[:, None]
        anchors = (blend @ self._pad_picks)[:, 0]
        soles = (anchors @ dynamics.balls.reshape(-1, 9)).reshape(2, 3, 3)
        behind = (blend @ target.pads.reshape(2, 4, 9)).reshape(2, 3, 3) - soles
        heights = dynamics.balls[:, 0, 2] - model.ball_radii_m
        lowest_m = heights[model.pads].min(axis=1).tolist()
        touching = [height < T["touch"] * model.size for height in lowest_m]

        swinging = [foot.swinging for foot in stepper.feet]
        contacts, outline = self._contacts(dynamics, heights, down)
        sole_errors = [-complex(x, y) for x, y, _ in behind[:, 0].tolist()]
        allowance = self._allowance(tick, felt)
        helped = min(allowance.force_n / (model.mass_kg * GRAVITY_M_S2), 1.0) if allowance else 0.0
        feeling = Feeling(*self._balance(dynamics, target, felt), sole_errors, touching, helped, outline)
        pressure_m = stepper.plan(time_s, feeling)
        if swinging != [foot.swinging for foot in stepper.feet]:
            contacts, outline = self._contacts(dynamics, heights, down)
        if self._falls.on_feet[tick]:
            self._reach = self._reach.next(dynamics, target, stepper.feet, self._leg_m, stepper.unsteadiness_m(feeling))

        if felt.give is not None:
            target = target.bent(self._give_shares, felt.give)
        if abs(stepper.twist[0]) > 1e-4:
            target = target.bent(self._twist_shares, np.outer(stepper.twist, UP))
        errors = Errors.between(model, state, target.state)
        gains = Gains(self._gains[0] * felt.tone, self._gains[1] * felt.tone**0.65)
        pull = self._muscles.pull(state, errors, gains, TICK_S)
        knees, knee_stops = self._knee_tasks(state, target, errors)
        com_task = self._com_task(state, target, feeling, pressure_m, outline)
        tasks = [
            com_task,
            self._sole_tasks(dynamics.ball_rows(anchors), behind, lowest_m),
            self._turn_tasks(target, errors, felt.tone, bool(outline)),
            knees,
        ]
        if not self._falls.on_feet[tick]:
            tasks.append(self._resting_tasks(dynamics, heights))
        problem = WholeBody(dynamics, pull, target.turning, contacts, allowance)
        problem.add(Tasks.join(*tasks))
        solution = problem.solve(self._strain)
        locking = knee_stops.rows @ solution.accelerations > knee_stops.wanted
        if locking.any():
            problem.add(knee_stops._replace(weights=knee_stops.weights * locking))
            solution = problem.solve(solution.strain)
        self._strain = solution.strain
        if self.debug is not None:
            self.debug.append(dict(t=time_s, clock=stepper.clock, e=feeling[0], base=stepper._base_m(), dz=state.com_m[2]-target.com[0,2], sink=self._reach.rise[0], off=np.degrees(rot.length(errors.bodies_rad[self._turned])), sw=[f.swinging for f in stepper.feet], pads=heights[model.pads], miss=self._miss, bends=self._bends, sat=rot.length(solution.torques_nm) / model.max_torques_nm, heels=self._reach.heels_rad, offs=[f.offset_m for f in stepper.feet], acc=solution.accelerations, state=state, want=com_task.wanted))
        stepper.advance(time_s)
        on_toes = self._tips @ solution.forces_n[:, 2] * model.toes_m * T["toe"]
        return Command(solution.torques_nm, PHYSICS_HZ // TICK_HZ, solution.assist, tuple(on_toes))

    def _allowance(self, tick: int, felt: Startle) -> Allowance | None:
        force_n, torque_nm = self.ceilings[tick].tolist()
        return Allowance(force_n, torque_nm, felt.direction) if force_n > 0 else None

    def _balance(self, dynamics: Dynamics, target: Target, felt: Startle) -> tuple[complex, complex, complex]:
        """The errors of the capture point, the centre of mass and its velocity."""
        model, state = self._model, dynamics.state
        position = complex(*(state.com_m - target.com[0])[:2])
        velocity = complex(*(state.com_m_s - target.com[1])[:2])
        # Turning that the clip does not have will end up as speed.
        spin = (dynamics.mass @ state.spins_rad_s.ravel()).reshape(-1, 3).sum(axis=0) - target.com[3]
        rolling = -1j * complex(*spin[:2]) / (model.mass_kg * max(state.com_m[2], 0.3 * model.size))
        capture = position + (velocity + T["spin"] * rolling) / self._falls.rate[self.stepper.tick]
        self._noticed_m += felt.alertness * (capture + felt.to_come_m - self._noticed_m)
        return complex(self._noticed_m), position, velocity

    def _contacts(self, dynamics: Dynamics, heights_m: Array, down: Array) -> tuple[Contacts, list[complex]]:
        """The balls that both touch the floor and are meant to, and their outline."""
        model, tick = self._model, self.stepper.tick
        touch_m = T["touch"] * model.size
        ready = self._reference.resting[tick] * (heights_m < touch_m) * 1.0
        for side, foot in enumerate(self.stepper.feet):
            pads = heights_m[model.pads[side]]
            if not foot.swinging and pads.min() < touch_m:
                # Pressing on a pad that is still a little way up is what brings the foot down flat.
                near = np.maximum(1 - pads / (T["slap"] * model.size), 0.05)
                ready[model.pads[side]] = (0.15 + self._falls.share[side][tick]) * (down[side] * near) ** 2
        points = dynamics.balls[:, 0].copy()
        points[:, 2] = heights_m
        fore = model.pads[:, 2:]
        tips = points[fore] + T["toe"] * model.toe_reach_m(dynamics.state.rotations)[:, None]
        points, ready = np.concatenate([points, tips.reshape(4, 3)]), np.append(ready, ready[fore])
        used = (ready > 1e-4).nonzero()[0]
        self._tips = self._tip_picks[:, used]
        outline = plane.hull([complex(x, y) for x, y, _ in points[used].tolist()])
        return Contacts(self._contact_bodies[used], points[used], ready[used]), outline

    def _com_task(
        self, state: State, target: Target, feeling: Feeling, pressure_m: complex, outline: list[complex]
    ) -> Tasks:
        model, stepper, tick = self._model, self.stepper, self.stepper.tick
        helped = feeling.helped
        (x, y, z), (_, _, z_s), (x_ss, y_ss, z_ss), _ = target.com.tolist()
        rise, rise_s, rise_ss = self._reach.rise
        rate = T["kz"] * (1 if outline else helped**0.5)
        upward = rate * (z + rise - state.com_m[2]) + 2 * (z_s * stepper.pace + rise_s - state.com_m_s[2])
        upward = z_ss * stepper.pace**2 + rise_ss + min(max(rate * upward, -6), 10)

        in_clip, fall_rate = self._falls.pressure[tick], self._falls.fall_rate[tick]
        if outline and fall_rate > 0:
            # What is asked beyond the outline is paid for by hips and arms, or by the assist.
            inside = plane.nearest_in_hull(in_clip + pressure_m, outline)
            pressure = inside + plane.clamp(in_clip + pressure_m - inside, (T["hip"] + helped) * model.size)
            sideways = complex(x_ss, y_ss) - fall_rate * (complex(x, y) - in_clip)
            falling = max(GRAVITY_M_S2 + upward, 0.5) / max(state.com_m[2], 0.1 * model.size)
            sideways += falling * (complex(*state.com_m[:2]) - pressure)
        else:
            astray = feeling.com_error_m_s + 2 * (feeling.com_error_m - stepper._base_m())
            sideways = helped * (complex(x_ss, y_ss) - T["kflight"] * astray)
        weights = np.array([T["com"], T["com"], T["z"]]) * (model.mass_kg * (1 if outline else 0.01 + helped))
        return Tasks(self._com_rows, np.array([sideways.real, sideways.imag, upward]), weights)

    def _sole_tasks(self, rows: Array, behind: Array, lowest_m: list[float]) -> Tasks:
        """`behind` is the clip's soles less the real ones: position, velocity, acceleration."""
        model, offsets, weights = self._model, [], []
        for foot, height_m in zip(self.stepper.feet, lowest_m, strict=True):
            bearing = not foot.swinging and height_m < T["touch"] * model.size
            seeking_m = T["press"] * (not foot.swinging and height_m > 0.002)
            offsets += [foot.offset_m.real, foot.offset_m.imag, foot.lift[0] - seeking_m]
            offsets += [foot.offset_m_s.real, foot.offset_m_s.imag, foot.lift[1]]
            offsets += [foot.offset_m_s2.real, foot.offset_m_s2.imag, foot.lift[2]]
            weights += [model.mass_kg * (T["stance"] if bearing else T["swing"] if foot.swinging else T["seek"])] * 3
        behind = behind + np.array(offsets).reshape(2, 3, 3)
        self._miss = behind[:, 0]
        rate = T["kfoot"]
        wanted = behind[:, 2] + rot.capped(rate * rate * behind[:, 0] + 2 * rate * behind[:, 1], 80.0)
        return Tasks(rows, wanted.ravel(), np.array(weights))

    def _turn_tasks(self, target: Target, errors: Errors, tone: float, grounded: bool) -> Tasks:
        """Pelvis, chest and feet keep the clip's orientation in the world."""
        model, reach = self._model, self._reach
        off, lag = errors.bodies_rad[self._turned], errors.bodies_rad_s[self._turned]
        if max(reach.heels_rad) > 1e-4:
            hinges = target.rotations[model.feet, :, 0]
            off[2:] -= hinges * np.array(reach.heels_rad)[:, None]
            lag[2:] -= hinges * np.array(reach.heels_rad_s)[:, None]
        trunk, foot = T["kpel"] * tone**0.5, T["kfrot"]
        rates = np.array([[trunk], [trunk], [foot], [foot]])
        wanted = target.turning[self._turned] + rates * (rates * rot.capped(off, 0.6) + 2 * lag)
        air = 1 if grounded else T["air"]
        weights = np.array([T["pelvis"] * air, T["chest"] * tone**2 * air, T["frot"], T["frot"]])
        return Tasks(self._turn_rows, wanted.ravel(), (weights * (model.mass_kg * model.size**2)).repeat(3))

    def _knee_tasks(self, state: State, target: Target, errors: Errors) -> tuple[Tasks, Tasks]:
        """Knees bend only as hinges; and the most that each may straighten, to be checked after."""
        model, joints = self._model, self._knee_joints
        axes = rot.inverse(state.rotations[model.thighs])
        rows = axes @ self._knee_rows
        across = model.across_joints[joints]
        wanted = across @ target.turning + 625 * errors.joints_rad[joints] + 50 * errors.joints_rad_s[joints]
        seen = axes @ np.stack([wanted, state.rotations[model.shins, :, 2], across @ state.spins_rad_s], axis=2)
        self._bends = bends = np.arctan2(seen[:, 1, 1], seen[:, 2, 1])
        room = bends - 0.06
        fastest = np.minimum(T["kk"] * room, np.sqrt(2 * T["brake"] * np.abs(room)))
        inertia = model.mass_kg * model.size**2
        hinges = Tasks(rows[:, 1:].reshape(4, -1), seen[:, 1:, 0].ravel(), np.full(4, T["knee"] * inertia))
        return hinges, Tasks(rows[:, 0], 50 * (fastest - seen[:, 0, 2]), np.full(2, T["lock"] * inertia))

    def _resting_tasks(self, dynamics: Dynamics, heights_m: Array) -> Tasks:
        """Hands, knees and back go to the floor when the clip has them there, and stay put."""
        model = self._model
        resting = np.flatnonzero(self._reference.resting[self.stepper.tick])
        balls, heights = dynamics.balls[resting], heights_m[resting]
        wanted = -30 * balls[:, 1] - balls[:, 2] - 300 * np.minimum(heights[:, None], 0.05) * UP
        weights = model.mass_kg * np.where(heights < T["touch"] * model.size, T["rest"], 0.02)
        return Tasks(dynamics.ball_rows(np.eye(len(heights_m))[resting]), wanted.ravel(), weights.repeat(3))
