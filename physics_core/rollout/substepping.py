"""A stage alive in one engine: it applies commands and outside forces, and reports what is felt."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..control.common.base import Command
from ..control.common.blows import loads_of
from ..dynamics.joint_stops import JointStops, Stop
from ..dynamics.rigid_body import State
from ..dynamics.self_collision import Pairs
from ..engine.bullet import Engine, Link
from ..engine.overlaps import RunningOverlaps
from ..engine.patches import FLESH_BOUNCE, RunningPatches
from ..engine.pins import Harness, RunningPins
from ..engine.props import RunningProps
from ..engine.puppet import Puppet
from ..engine.survey import Survey
from ..engine.tugs import RunningTugs
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..scene.force_fields import areas_m2
from ..scene.sensors import Senses, Touch, cast_at_floor
from ..shot import PHYSICS_HZ, TICK_S, Push
from ..staging.stage import Moment, Stage

Pushes = tuple[tuple[Push, ...], ...]
"""Each character's."""
_LONGEST_MOVE_M = 0.012
"""In one step, of anything that may strike a mesh, which has no inside to push it back from."""
_MOST_SPLITS, _COARSE_STEPS = 8, 2
_MOST_SPLITS_FOR_A_SHOT = 128
"""For a fast prop that is about to strike: 12 mm a step at 370 m/s."""
_SLIDING_M_S = 0.2
"""A faster hull keeps only one contact from step to step, and rocks unless the steps are short."""
_DEEPEST_M, _DEEPEST_IN_FLOOR_M = 0.007, 0.014
_FURTHEST_PAST_STOP_RAD = 0.02
_AT_REST_M_S = 0.001
_BODY_M = 0.3
"""From a body's centre to its furthest point, and a little more."""


class RunningStage:
    def __init__(self, stage: Stage, start: Moment, time_s: float, pushes: Pushes) -> None:
        self.stage, self._pushes, setting = stage, pushes, stage.setting
        self._engine = engine = Engine(stage.shot.gravity_m_s2)
        self._scenery = RunningPatches(engine, setting, time_s, len(stage.parts))
        self._belts_m_s: Sequence[Array | None] = [None] * len(stage.parts)
        self._survey = None if setting.is_level else Survey(setting, time_s)
        self.states = [actor.state for actor in start.actors]
        self.puppets = [
            Puppet(engine, part.model, self.states[who], who)
            for who, part in enumerate(stage.parts)
        ]
        self.props = RunningProps(engine, setting.solids, start.props, stage.shot.gravity_m_s2)
        self.pins = RunningPins(stage.ties, start.grips, self.puppets, self.props)
        self.tugs = RunningTugs(stage.tugs, self.puppets)
        self._stops = [JointStops(part.model) for part in stage.parts]
        self._areas = [areas_m2(part.model) for part in stage.parts]
        self._is_bare = setting.is_level and not (setting.solids or stage.parts[1:])
        self._watched: tuple[list[State], float, list[tuple[float, bool]]] = [], 0.0, []
        self._strain = self._past_stops(TICK_S)
        """How far the last steps went into things or past stops; above 1 is too far."""
        self._overlaps = RunningOverlaps(engine, self.puppets, self.props)
        self._walled = False
        """Whether a character was against the side of some scenery on the last step."""
        self._loose = {*self.props.ids, *(own for puppet in self.puppets for own in puppet.ids)}
        still = not (setting.has_belts or (self._survey and self._survey.moves))
        self._surveyed: dict[Hashable, Any] | None = {} if still else None
        self._felt = [actor.touches for actor in start.actors]
        """On the last tick."""
        self._touches: list[list[Touch]] = [[] for _ in stage.parts]
        for puppet in self.puppets:
            puppet.state()
            if setting.solids or any(fixture.collider.bounce for fixture in setting.fixtures):
                for link in puppet.links:
                    engine.changeDynamics(*link, restitution=FLESH_BOUNCE)
        self._may_start_inside = (
            bool(setting.fixtures or setting.solids)
            or self._is_crowded(0.0)
            or any(len(puppet.ids) > 1 for puppet in self.puppets)  # a long tail, in the floor
        )
        self.harnesses = {
            who: Harness(puppet)
            for who, puppet in enumerate(self.puppets)
            if stage.parts[who].shot.is_carried
        }

    def close(self) -> None:
        self._engine.disconnect()
        if self._survey:
            self._survey.close()

    def senses(self, who: int, time_s: float) -> Senses:
        stage, mass_kg = self.stage, self.puppets[who].model.mass_kg
        x, y, _ = stage.shot.gravity_m_s2
        steady_n = np.array([mass_kg * x, mass_kg * y, 0.0])
        if stage.setting.blowers:
            steady_n += self._blown_n(who, time_s).sum(axis=0)
        ground = None
        if self._survey:
            self._survey.move(time_s)
            ground = partial(self._survey.probe, belt_m_s=self._belts_m_s[who])
        pinned, holding = self.pins.pinned(who), self.pins.holds(who)
        for body, force_n in self.tugs.forces_n(who, time_s):
            pinned, holding, steady_n = (*pinned, body), True, steady_n + force_n * (1 - rot.UP)
        felt, pushes = self._felt[who], self._pushes[who]
        cast = self._survey.cast if self._survey else cast_at_floor
        return Senses(ground, felt, pinned, steady_n, pushes, holding, self._surveyed, cast)

    def run_belts(self, velocities_m_s: Sequence[Array]) -> None:
        """Sets how fast the surface of each character's belts runs, in a setting that has some."""
        self._belts_m_s = velocities_m_s
        self._scenery.run_belts(velocities_m_s)

    def excuse(self, pairs: Sequence[Pairs], depth_m: float) -> None:
        """Lets these pairs of each character's bodies overlap. Others that do are eased apart."""
        for puppet, own in zip(self.puppets, pairs, strict=True):
            puppet.ignore_collisions(own)
        self._overlaps.own_depth_m = depth_m

    def take_touches(self) -> list[tuple[Touch, ...]]:
        """Each character's since this was last asked."""
        self._felt, self._touches = list(map(tuple, self._touches)), [[] for _ in self._touches]
        return self._felt

    def overlaps_m(self, who: int) -> dict[str, float]:
        """How deep the character is in each collider, prop and other character, by name."""
        self._cover()
        self._engine.performCollisionDetection()
        props = zip(self.props.ids, self.stage.setting.solids, strict=True)
        names = {body: solid.prop.name for body, solid in props}
        for puppet, shot in zip(self.puppets, self.stage.shot.characters, strict=True):
            names |= dict.fromkeys(puppet.ids, shot.name)
        depths_m: dict[str, float] = {}
        for contact in self._engine.contacts(self.puppets[who].ids):
            _, _, other, _, _, _, point_m, _, gap_m = contact[:9]
            name = names.get(other, self._scenery.name_at(other, np.array(point_m)))
            if name is not None:
                depths_m[name] = max(depths_m.get(name, 0.0), -gap_m)
        return depths_m

    def advance(self, step: int, steps: int, commands: list[Command], flailing: list[bool]) -> None:
        """Holds the commands from this physics step, for so many. Those `flailing` may strike.

        A blow cannot be seen coming, so steps that end too deep in something, or with a joint too
        far past its stop, are taken back and done again in shorter ones. So are those that meet a
        wall, because the engine reports the force of only the last of the steps left to it.
        """
        if commands[0].inert and self._is_undisturbed(step / PHYSICS_HZ):
            self._touches = list(map(list, self._felt))
            return
        self.props.follow_keys(step / PHYSICS_HZ)
        near_scenery = self._cover()
        self._watch_overlaps(step / PHYSICS_HZ)
        states, rows, felt = self.states, self.props.rows, list(map(len, self._touches))
        splits = self._splits(flailing, near_scenery)
        allowed = max(1, 1.2 * self._strain, 1.2 * self._overlaps.depth_m / _DEEPEST_M)
        unfelt = self._advance(step, steps, commands, splits, False) > 1 and self._walled
        # Watching the stops on each step is often enough, and costs less than shorter steps.
        finer = min(2 * splits + 2, _MOST_SPLITS) if splits <= _MOST_SPLITS else 2 * splits
        for retry in [splits] * (steps > 1 or unfelt) + [finer]:
            if self._strain <= allowed and not unfelt:
                return
            unfelt = False
            self._rewind(states, rows)
            self._touches = [each[:count] for each, count in zip(self._touches, felt, strict=True)]
            self._advance(step, steps, commands, retry, True)

    @property
    def _is_held(self) -> bool:
        return self.pins.holding or self.tugs.holding

    def _is_undisturbed(self, time_s: float) -> bool:
        """Whether the only character is at rest on the floor, and nothing acts on it this tick."""
        pushed = any(-TICK_S < time_s - each.start_s < each.duration_s for each in self._pushes[0])
        is_alone = self._is_bare and not (pushed or self._is_held or self.stage.setting.blowers)
        return is_alone and rot.length(self.states[0].com_m_s).item() < _AT_REST_M_S

    def _rewind(self, states: list[State], rows: Array) -> None:
        # The engine would remember the bad contacts, unless it first saw the bodies far apart.
        for who, (puppet, state) in enumerate(zip(self.puppets, states, strict=True), 1):
            puppet.place(state._replace(com_m=state.com_m + who * 1000 * rot.UP))
        self._engine.performCollisionDetection()
        for puppet, state in zip(self.puppets, states, strict=True):
            puppet.place(state)
        self.props.place(rows)
        self.states = [puppet.state() for puppet in self.puppets]

    def _advance(
        self, step: int, steps: int, commands: list[Command], splits: int, wary: bool
    ) -> int:
        """Returns how many steps at a time it left to the engine."""
        begins_s, lasts_s = step / PHYSICS_HZ, steps / PHYSICS_HZ
        crowded = len(self.puppets) + len(self.props.ids) > 1 and self._is_crowded(lasts_s)
        stopping = [wary or nearing for _, nearing in self._watch_stops(lasts_s)]
        # Steps are left to the engine unless something has to be decided or felt between them.
        substeps, calls, deepest = steps * splits, 1, 0.0
        if coarse := self._is_bare and commands[0].coarse and not (wary or self._is_held):
            substeps = _COARSE_STEPS
        self.puppets[0].anchor_feet(coarse)
        if any(stopping) or crowded or self.pins.holding or self._walled:
            substeps, calls = 1, substeps
        self._engine.pace(lasts_s / calls, substeps)
        self._overlaps.pace(lasts_s / calls / substeps)
        for call in range(calls):
            time_s, step_s = begins_s + call * lasts_s / calls, lasts_s / calls
            for who, command in enumerate(commands):
                state, stops = self.states[who], self._stops[who]
                in_reach = stops.in_reach(state, step_s, wary=wary) if stopping[who] else []
                self._drive(who, command, in_reach, step_s, substeps)
                self._load(who, command, time_s, step_s)
            self._scenery.move(time_s)
            self._load_props(time_s)
            self.pins.pull(time_s, step_s)
            self._engine.stepSimulation()
            self.states = [puppet.state() for puppet in self.puppets]
            self.props.finish_step(step_s)
            deepest = max(deepest, self._feel(step_s))
        self._strain = max(deepest, self._past_stops(lasts_s))
        return substeps

    def _past_stops(self, step_s: float) -> float:
        return max(now_rad for now_rad, _ in self._watch_stops(step_s)) / _FURTHEST_PAST_STOP_RAD

    def _watch_stops(self, step_s: float) -> list[tuple[float, bool]]:
        """Each character's `JointStops.watch`. A step's end is the next one's start."""
        states, known_s, seen = self._watched
        if states is not self.states or known_s != step_s:
            pairs = zip(self._stops, self.states, strict=True)
            seen = [stops.watch(state, 1.5 * step_s) for stops, state in pairs]
            self._watched = self.states, step_s, seen
        return seen

    def _watch_overlaps(self, time_s: float) -> None:
        """One may come with the start of a run, or with the release of a prop."""
        released = any(0 < each.release_s - time_s <= TICK_S for each in self.stage.setting.solids)
        if released or self._may_start_inside:
            self._overlaps.look(untangle=not self.pins.holding)
        else:
            self._overlaps.follow()
        self._may_start_inside = False

    def _cover(self) -> list[bool]:
        """Loads the scenery within reach. Returns whether each prop has any."""
        if not self.stage.setting.fixtures:
            return [False] * len(self.props.ids)
        scenery = self._scenery
        for puppet, patches in zip(self.puppets, scenery.of_characters, strict=True):
            low_m, high_m = puppet.centres[:, 0].min(axis=0), puppet.centres[:, 0].max(axis=0)
            half_m = (high_m - low_m) / 2 + _BODY_M * puppet.model.size
            scenery.cover(patches, (high_m + low_m) / 2, half_m)
        props = zip(self.props.ids, self.props.rows, self._prop_reaches_m(TICK_S), strict=True)
        return [
            scenery.cover(scenery.of_prop(body), row[:3], np.full(3, reach_m))
            for body, row, reach_m in props
        ]

    def _prop_reaches_m(self, within_s: float) -> Array:
        radii_m = np.array([solid.radius_m for solid in self.stage.setting.solids])
        return radii_m + within_s * rot.length(self.props.rows[:, 7:10])

    def _is_crowded(self, within_s: float) -> bool:
        """Whether a character may soon be touching a prop or another character."""
        others_m, reaches_m = self.props.rows[:, :3], self._prop_reaches_m(within_s)
        for puppet in self.puppets:
            centres_m, reach_m = puppet.centres[:, 0], _BODY_M * puppet.model.size
            if (rot.length(centres_m[:, None] - others_m) < reach_m + reaches_m).any():
                return True
            others_m = np.concatenate([others_m, centres_m])
            reaches_m = np.append(reaches_m, np.full(len(centres_m), reach_m))
        return False

    def _splits(self, flailing: list[bool], near_scenery: list[bool]) -> int:
        if not (self.props.ids or self.stage.setting.fixtures):
            return 1
        speeds = [0.0]
        for puppet, state, wild in zip(self.puppets, self.states, flailing, strict=True):
            if wild and self.stage.setting.fixtures:
                whirling = 0.1 * puppet.model.size * rot.length(state.spins_rad_s)
                speeds.append((rot.length(puppet.centres[:, 1]) + whirling).max())
        splits = min(max(math.ceil(max(speeds) / PHYSICS_HZ / _LONGEST_MOVE_M), 1), _MOST_SPLITS)
        return max([splits, *map(self._prop_splits, range(len(near_scenery)), near_scenery)])

    def _prop_splits(self, index: int, near_scenery: bool) -> int:
        rows, solid = self.props.rows, self.stage.setting.solids[index]
        speed_m_s = rot.length(rows[index, 7:10])
        splits = math.ceil(speed_m_s / PHYSICS_HZ / min(_LONGEST_MOVE_M, 0.7 * solid.radius_m))
        if solid.hull_m is not None and speed_m_s > _SLIDING_M_S:
            splits = max(splits, 2)
        if splits <= _MOST_SPLITS:
            return splits
        reaches_m = self._prop_reaches_m(TICK_S)
        meets = rot.length(rows[:, :3] - rows[index, :3]) < reaches_m + reaches_m[index]
        if not (near_scenery or meets.sum() > 1 or self._is_crowded(TICK_S)):
            return _MOST_SPLITS
        # By rounding, the engine loses a substep of some other large counts.
        return min(1 << (splits - 1).bit_length(), _MOST_SPLITS_FOR_A_SHOT)

    def _drive(
        self, who: int, command: Command, stops: list[Stop], step_s: float, substeps: int
    ) -> None:
        puppet, state, friction_nm = self.puppets[who], self.states[who], command.friction_nm
        if friction_nm is not None:  # its three axes share what the muscle leaves of the cap
            spare_nm = np.maximum(puppet.model.max_torques_nm - rot.length(command.torques_nm), 0)
            friction_nm = np.minimum(friction_nm, spare_nm / math.sqrt(3))
        puppet.restrain(state, stops, friction_nm, step_s, substeps)
        puppet.drive(state, command.torques_nm, command.toes_nm, substeps)

    def _load(self, who: int, command: Command, time_s: float, step_s: float) -> None:
        """A push that covers part of a step gives that part of its impulse."""
        puppet, state = self.puppets[who], self.states[who]
        model = puppet.model
        for push in self._pushes[who]:
            ends_s = min(time_s + step_s, push.start_s + push.duration_s)
            if (within_s := ends_s - max(time_s, push.start_s)) > 1e-9:
                force_n = np.array(push.force_n) * within_s / step_s
                for body, share, at_m in loads_of(push, model, state):
                    puppet.push(body, share * force_n, at_m)
        for body, force_n in self.tugs.forces_n(who, time_s):
            puppet.push(body, force_n, puppet.centres[body, 0])
        if command.assist is not None:
            puppet.push(0, command.assist[0], model.centre_m(state, 0), command.assist[1])
        if command.pelvis is not None:
            self.harnesses[who].carry(command.pelvis, step_s)
        if self.stage.setting.blowers:
            for body, force_n in enumerate(self._blown_n(who, time_s)):
                puppet.push(body, force_n, puppet.centres[body, 0])

    def _load_props(self, time_s: float) -> None:
        setting, rows = self.stage.setting, self.props.rows
        self.props.follow_keys(time_s)
        if setting.blowers and setting.solids:
            areas = np.array([solid.area_m2 for solid in setting.solids])
            self.props.push(self.stage.fields.forces_n(time_s, rows[:, :3], rows[:, 7:10], areas))

    def _blown_n(self, who: int, time_s: float) -> Array:
        centres = self.puppets[who].centres
        return self.stage.fields.forces_n(time_s, centres[:, 0], centres[:, 1], self._areas[who])

    def _feel(self, step_s: float) -> float:
        """Notes the touches. Returns the deepest, as a share of how deep one may be."""
        deepest, self._walled = 0.0, False
        for puppet, touches in zip(self.puppets, self._touches, strict=True):
            for contact in self._engine.contacts(puppet.ids):
                _, own, other, link, _, point, _, normal, gap_m, force_n = contact[:10]
                body, loose = puppet.body_of_link[Link(own, link)], other in self._loose
                touch = Touch(body, point, normal, force_n * step_s, loose)
                on_floor = other in self._scenery.floors
                self._walled |= not (on_floor or loose or touch.supports)
                if force_n > 0:
                    touches.append(touch)
                    deepest = max(
                        deepest, -gap_m / (_DEEPEST_IN_FLOOR_M if on_floor else _DEEPEST_M)
                    )
        return deepest
