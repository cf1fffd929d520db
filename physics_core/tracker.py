"""The balanced tracker: muscles that follow the clip, and tasks that keep the body up."""

from __future__ import annotations

import copy
import math
from typing import Self

import numpy as np

from . import plane, whole_body
from . import rotations as rot
from .controllers import Command
from .dynamics import Dynamics, Model, State
from .footfalls import Footfalls
from .muscles import Gains, Muscles, capped
from .reference import Reference, Target
from .rotations import IDENTITY, UP, Array
from .shot import ASSIST_LEVER_M, GRAVITY_M_S2, TICK_HZ, Shot
from .stepping import TICK_S, Feeling, Stepper
from .whole_body import Contacts, Tasks
from .world import PHYSICS_HZ

T = dict(com=3.0, z=3.0, kz=9.0, pelvis=0.5, chest=0.1, kpel=14.0, swing=0.5, stance=8.0, kfoot=24.0, frot=0.03, kfrot=26.0,
  legs=0.15, touch=0.012, hip=0.02, spin=0.7, knee=0.05, react=0.1, flinch=0.25, kflight=6.0, legmax=0.985, feel=1.0, press=0.004)


class Tracker:
    def __init__(self, shot: Shot, model: Model, reference: Reference) -> None:
        self._shot, self._model, self._reference = shot, model, reference
        self._falls = Footfalls(model, reference)
        self.stepper = Stepper(self._falls, back_to_path=shot.resume == "path")
        self._muscles = Muscles(model)
        inertias = model.moved_inertias_kg_m2(reference.targets.rotations[0])
        self._legs = model.subtree[model.thighs].any(axis=0)[1:]
        self._gains = Gains.of(shot.muscles, inertias * np.where(self._legs, T["legs"], 1))
        self._strain = np.array([0, 0, 1e-2, 0, 0, 0])
        self._heels_rad = np.zeros(2)
        self._sink = (0.0, 0.0)
        self._before_hit_m = 0j
        self._chest = model.spec.index("chest")
        self._rows = np.eye(3 + 3 * model.count).reshape(-1, 3, 3 + 3 * model.count)
        self._leg_m = model.spec.leg_m
        self.pushes = ()
        weight_n = shot.assist * model.mass_kg * GRAVITY_M_S2
        self.assist_ceilings = np.tile([weight_n, weight_n * ASSIST_LEVER_M], (reference.ticks, 1))
        self.debug = None

    @property
    def clock(self) -> float:
        return self.stepper.clock

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.stepper = self.stepper.fork()
        return twin

    def act(self, time_s: float, state: State) -> Command:
        model, reference, stepper, falls = self._model, self._reference, self.stepper, self._falls
        tick, size, mass = stepper.tick, model.size, model.mass_kg
        target = reference.at(stepper.clock, stepper.pace)
        dynamics = Dynamics(model, state)
        balls = model.ball_centres_m(state.rotations, dynamics.origins_m)
        heights = balls[:, 2] - model.ball_radii_m
        feet = model.feet

        # Feel
        pad_heights = heights[model.pads]
        touching = (pad_heights.min(axis=1) < T["touch"] * size).tolist()
        ref_pads = reference.balls_m[tick, model.pads, 2]
        bearing = np.clip(1.5 - (ref_pads - ref_pads.min(axis=1, keepdims=True)) / (0.012 * size), 0.001, 1)
        bearing[:, :2] *= np.clip(1 - self._heels_rad / 0.05, 0.0001, 1)[:, None]
        bearing /= bearing.sum(axis=1, keepdims=True)
        anchors = (bearing[:, None] @ model.balls_m[model.pads])[:, 0]
        levers = rot.rotate(state.rotations[feet], anchors)
        ref_levers = rot.rotate(target.rotations[feet], anchors)
        ref_feet = target.motion[:, feet]
        errors = dynamics.origins_m[feet] + levers - ref_feet[0] - ref_levers

        com_error, com_error_s = state.com_m - target.com[0], state.com_m_s - target.com[1]
        height = max(state.com_m[2], 0.3 * size)
        spin_error = (dynamics.mass @ state.spins_rad_s.ravel()).reshape(-1, 3).sum(axis=0) - target.com[3] * stepper.pace
        rate = falls.rate[tick]
        ce, ces = complex(*com_error[:2]), complex(*com_error_s[:2])
        capture = ce + (ces + T["spin"] * complex(spin_error[1], -spin_error[0]) / (mass * height)) / rate
        alert, tone = 1.0, 1.0
        for push in self.pushes:
            since = time_s - push.start_s
            if since < 0:
                continue
            stepper.shaken = True
            if since < 1.5 * TICK_S:
                self._before_hit_m = capture
            left = push.duration_s - since
            if left > 0:
                high = dynamics.origins_m[model.spec.index(push.body), 2] / height
                capture += T["feel"] * high * complex(*push.force_n[:2]) / (mass * rate**2) * (1 - math.exp(-rate * left))
            alert = min(alert, max(min((since - T["react"]) / 0.04 + 1, 1), 0))
            tone = min(tone, 1 - (1 - T["flinch"]) * math.exp(-((max(-left, 0) / 0.5) ** 2)))
        capture = self._before_hit_m + alert * (capture - self._before_hit_m)

        def down() -> Array:
            ready = reference.resting[tick] * 1.0
            for side, foot in enumerate(stepper.feet):
                ready[model.pads[side]] = 0 if foot.swinging else 0.15 + falls.share[side][tick]
                if self._heels_rad[side] > 0.05:
                    ready[model.pads[side, :2]] = 0
            return ready * (heights < T["touch"] * size)

        flat_balls = plane.flat(balls)
        ready = down()
        outline = plane.hull(flat_balls[ready > 0].tolist())
        before = [foot.swinging for foot in stepper.feet]
        pressure = stepper.plan(time_s, Feeling(capture, ce, ces, plane.flat(errors).tolist(), touching, outline))
        if before != [foot.swinging for foot in stepper.feet]:
            ready = down()
            outline = plane.hull(flat_balls[ready > 0].tolist())
        used = np.flatnonzero(ready)
        points = balls[used] - model.ball_radii_m[used, None] * UP
        contacts = Contacts(model.ball_bodies[used], points, ready[used])
        ceiling = self.assist_ceilings[tick]
        help_ = min(ceiling[0] / (mass * GRAVITY_M_S2), 1.0)

        # Feet
        swinging = np.array([foot.swinging for foot in stepper.feet])
        offsets = np.array([[(f.offset_m.real, f.offset_m.imag, f.lift[0]), (f.offset_m_s.real, f.offset_m_s.imag, f.lift[1]), (f.offset_m_s2.real, f.offset_m_s2.imag, f.lift[2])] for f in stepper.feet])
        ankles = ref_feet[0] + offsets[:, 0]
        ankles_s = ref_feet[1] + offsets[:, 1]
        ref_legs = ref_feet[0] - target.motion[0, model.thighs]
        legs = ankles - dynamics.origins_m[model.thighs] + 0.06 * (ankles_s - state.com_m_s - ref_feet[1] + target.com[1])
        longest = np.maximum(rot.length(ref_legs), T["legmax"] * self._leg_m)
        spread = rot.length(legs[:, :2])
        short = -ref_legs[:, 2] - offsets[:, 0, 2] - np.sqrt(np.maximum(longest**2 - spread**2, (0.5 * longest) ** 2))
        short *= (ref_legs[:, 2] < -0.6 * longest) * falls.on_feet[tick]
        trailing = np.clip(-(legs[:, :2] * target.rotations[feet, :2, 1]).sum(axis=1) / (0.15 * size) - 0.7, 0, 1)
        room = np.clip(0.8 + target.rotations[feet, 2, 1], 0, 0.8) * trailing
        heels = np.clip((short + self._sink[0]) / (0.15 * size), 0, room) * ~swinging
        heels_s = 18 * (heels - self._heels_rad)
        self._heels_rad = self._heels_rad + heels_s * TICK_S
        short -= 0.6 * room * 0.15 * size
        sink, sink_s = self._sink
        wanted_sink = -min(max(float(short.max()), 0.0), 0.25 * size)
        sink_ss = 400 * (wanted_sink - sink) - 40 * sink_s if wanted_sink < sink else 64 * (wanted_sink - sink) - 16 * sink_s
        self._sink = sink + (sink_s + sink_ss * TICK_S) * TICK_S, sink_s + sink_ss * TICK_S

        spin, ref_spin = dynamics.spin_matrices[feet], rot.skew(ref_feet[3])
        sweep, ref_sweep = rot.rotate(spin, levers), rot.rotate(ref_spin, ref_levers)
        miss = offsets[:, 0] - errors
        miss[:, 2] -= T["press"] * ~swinging * (pad_heights.min(axis=1) > 0.002)
        lag = ankles_s + ref_sweep - dynamics.origins_m_s[feet] - sweep
        k = T["kfoot"]
        wanted = ref_feet[2] + rot.cross(ref_feet[4], ref_levers) + rot.rotate(ref_spin, ref_sweep) + offsets[:, 2]
        wanted += capped(k * k * miss + 2 * k * lag, 80.0) - dynamics.origin_bias[feet] - rot.rotate(spin, sweep)
        rows = np.empty((2, 3, 3 + 3 * model.count))
        rows[..., :3], rows[..., 3:] = IDENTITY, dynamics.origin_jacobians[feet]
        rows -= rot.skew(levers) @ self._rows[1:][feet]
        foot_weights = mass * np.where(swinging | ~np.array(touching), T["swing"], T["stance"])
        foot_tasks = Tasks(rows.reshape(6, -1), wanted.ravel(), np.repeat(foot_weights, 3))

        # Orientations
        turned = [0, self._chest, *feet]
        goal, goal_s = target.rotations[turned], target.motion[3, turned]
        if self._heels_rad.max() > 1e-4:
            goal[2:] = rot.from_vector(-goal[2:, :, 0] * self._heels_rad[:, None]) @ goal[2:]
            goal_s[2:] -= goal[2:, :, 0] * heels_s[:, None]
        off = rot.to_vector(goal @ rot.inverse(state.rotations[turned]))
        k = np.array([T["kpel"] * tone**0.5] * 2 + [T["kfrot"]] * 2)[:, None]
        wanted = target.motion[4, turned] + k * k * capped(off, 0.6) + 2 * k * (goal_s - state.spins_rad_s[turned])
        weights = mass * size**2 * np.array([T["pelvis"], T["chest"] * tone**2, T["frot"], T["frot"]])
        turn_tasks = Tasks(self._rows[1:][turned].reshape(12, -1), wanted.ravel(), np.repeat(weights, 3))

        # Centre of mass
        fall_rate = reference.loading.fall_rate_s2[tick]
        k = T["kz"] * (1 if len(used) else max(help_, 0.0) ** 0.5)
        rise = target.com[2, 2] * stepper.pace**2 + sink_ss + min(max(k * k * (sink - com_error[2]) + 2 * k * (sink_s + target.com[1, 2] * stepper.pace - state.com_m_s[2]), -6), 10)
        ref_sideways = complex(*target.com[2, :2])
        if outline and fall_rate > 0:
            ref_p = falls.pressure[tick]
            p = ref_p + pressure
            inside = plane.nearest_in_hull(p, outline)
            p = inside + plane.clamp(p - inside, (T["hip"] + help_) * size)
            now_rate = max(GRAVITY_M_S2 + rise, 0.5) / height
            lever = complex(*target.com[0, :2]) - ref_p
            sideways = ref_sideways - fall_rate * lever + now_rate * (complex(*state.com_m[:2]) - p)
        else:
            sideways = ref_sideways * help_ - T["kflight"] * help_ * (ces + ce - stepper._base_m())
        com_weights = mass * np.array([T["com"], T["com"], T["z"]]) * (1 if len(used) else 0.01 + help_)
        com_task = Tasks(self._rows[0], np.array([sideways.real, sideways.imag, rise]), com_weights)

        # Knees stay hinges
        gains = Gains(self._gains[0] * tone, self._gains[1] * tone**0.5)
        pull = self._muscles.pull(state, target.state, gains, TICK_S)
        pull = self._muscles.with_ligaments(pull, state, TICK_S)
        thighs, shins = model.thighs, model.shins
        carried = state.rotations[thighs] @ rot.inverse(target.rotations[thighs])
        axes = rot.inverse(state.rotations[thighs])
        hinge = axes[:, 0]
        knee_rows = axes @ (self._rows[1:][shins] - self._rows[1:][thighs])
        bends = np.arctan2(-(state.rotations[shins, :, 1] * axes[:, 2]).sum(axis=1), (state.rotations[shins, :, 2] * axes[:, 2]).sum(axis=1))
        knee_s = rot.rotate(axes, state.spins_rad_s[shins] - state.spins_rad_s[thighs])
        ref_knee = (target.motion[3:, shins] - target.motion[3:, thighs])[..., None, :] @ target.rotations[thighs]
        ref_knee = ref_knee[:, :, 0]
        off = rot.to_vector(rot.inverse(target.rotations[thighs]) @ target.rotations[shins] @ rot.inverse(axes @ state.rotations[shins]))
        along = np.array([0.0, 1, 1])
        side_off = rot.rotate(axes, rot.cross(state.rotations[shins, :, 0], rot.rotate(carried, target.rotations[shins, :, 0])))
        wanted = ref_knee[1] + 625 * side_off + 50 * (ref_knee[0] - knee_s)
        straightest = 900 * (bends - 0.08) - 60 * knee_s[:, 0]
        wanted[:, 0] = straightest
        knee_weights = np.tile(along * T["knee"] * mass * size**2, (2, 1))

        parts = [com_task, foot_tasks, turn_tasks]
        resting = np.flatnonzero(reference.resting[tick])
        if len(resting):
            bodies = model.ball_bodies[resting]
            lev = balls[resting] - dynamics.origins_m[bodies]
            rows = np.empty((len(resting), 3, 3 + 3 * model.count))
            rows[..., :3], rows[..., 3:] = IDENTITY, dynamics.origin_jacobians[bodies]
            rows -= rot.skew(lev) @ self._rows[1:][bodies]
            spin = dynamics.spin_matrices[bodies]
            sweep = rot.rotate(spin, lev)
            want = -30 * (dynamics.origins_m_s[bodies] + sweep) - 300 * np.minimum(heights[resting, None], 0.05) * UP - dynamics.origin_bias[bodies] - rot.rotate(spin, sweep)
            w = mass * np.where(ready[resting] > 0, 1.0, 0.05)
            parts.append(Tasks(rows.reshape(-1, rows.shape[-1]), want.ravel(), np.repeat(w, 3)))

        drift = state.rotations @ rot.inverse(target.rotations)
        turning = rot.rotate(drift, target.motion[4])
        for _ in range(2):
            tasks = Tasks.join(*parts, Tasks(knee_rows.reshape(6, -1), wanted.ravel(), knee_weights.ravel()))
            solution = whole_body.solve(dynamics, pull, turning, tasks, contacts, ceiling, self._strain)
            locking = (knee_rows[:, 0] @ solution.accelerations > straightest) & (knee_weights[:, 0] == 0)
            if not locking.any():
                break
            knee_weights[locking, 0] = 0.3 * mass * size**2
        self._strain = solution.strain
        torques = capped(solution.torques_nm, model.max_torques_nm)
        if self.debug is not None:
            self.debug.append(dict(t=time_s, clock=stepper.clock, e=capture, base=stepper._base_m(), dz=com_error[2], sink=sink, off=np.degrees(rot.length(rot.to_vector(drift[turned]))), sw=swinging, n=len(used), pads=pad_heights, miss=miss, bends=bends, sat=rot.length(solution.torques_nm) / model.max_torques_nm, heels=self._heels_rad, land=[f.landing_m for f in stepper.feet], offs=[f.offset_m for f in stepper.feet], acc=solution.accelerations, state=state, want=com_task.wanted))
        stepper.advance(time_s)
        return Command(torques, PHYSICS_HZ // TICK_HZ, solution.assist)
