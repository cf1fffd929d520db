"""A ragdoll alive in an engine."""

from __future__ import annotations

import math

import numpy as np

from ..dynamics.joint_stops import Stop
from ..dynamics.rigid_body import Model, State
from ..dynamics.seams import sections
from ..kernel import twinned
from ..maths import rotations as rot
from ..maths.rotations import Array
from .bullet import CHARACTERS, GROUND, PROPS, Engine, Link, own_group
from .multibody import Multibody, Seam
from .welds import Pivot

_TOE_DROOP_RAD, _TOE_LIFT_RAD = 0.4, 1.4
"""Toes lift as the foot points down, so that they meet the floor with their pads."""
_SLACK_TOE_M = 0.004


@twinned(lambda model, _: ((model.count, 3, 3), (model.count, 3), (3,), (3,), (model.count, 2, 3)))
def _read_links(model: Model, values: list[float]) -> list[Array]:
    """From each link's position, velocity, quaternion and spin."""
    rows = np.array(values).reshape(-1, 13)
    com = model.masses_kg @ rows[:, :6] / model.mass_kg
    centres = rows[:, :6].reshape(-1, 2, 3)
    return [rot.from_quaternion(rows[:, 6:10]), rows[:, 10:], com[:3], com[3:], centres]


class Puppet:
    """It starts in a state; then only forces move it."""

    def __init__(self, engine: Engine, model: Model, state: State, character: int = 0) -> None:
        self.engine, self.model = engine, model
        self._groups = CHARACTERS | own_group(character)
        self._ignored: frozenset[tuple[int, int]] = frozenset()
        self._welds: list[int] = []
        self._anchored = False
        self._friction_nms: Array | None = None
        """The impulse that each joint's motor may give in a substep, if any may."""
        self._slack_toe_nm = _SLACK_TOE_M * model.mass_kg * model.size
        self._sections = built = [Multibody(engine, model, each) for each in sections(model)]
        self.ids = [section.id for section in built]
        self.body_of_link = {
            Link(section.id, link): body
            for section in built
            for link, body in section.body_of_link.items()
        }
        """Toes count as their foot."""
        self._order = np.argsort([body for section in built for body in section.bodies]).tolist()
        links = [Link(section.id, link) for section in built for link in section.links]
        self.links = [links[index] for index in self._order]
        """Each body's."""
        for link in self.body_of_link:
            self.meet(link, CHARACTERS | GROUND | PROPS if link in links else GROUND)
        self._pivots = [Pivot(engine, model, joint, self.links) for joint in range(model.count - 1)]
        cut = [section.bodies[0] - 1 for section in built[1:]]
        self._seams = {joint: Seam(engine, self._pivots[joint]) for joint in cut}
        self.place(state)

    def state(self) -> State:
        values, toes = [], np.zeros((len(self.model.feet), 2))
        for section in self._sections:
            values += section.link_values()
            if section.toes:
                hinges = self.engine.getJointStates(section.id, section.toes)
                toes[section.sides] = [hinge[:2] for hinge in hinges]
        if self._seams:
            values = [x for index in self._order for x in values[13 * index : 13 * index + 13]]
        turn, spins, com_m, com_m_s, self.centres = _read_links(self.model, values)
        """Each body's centre and its velocity, as of the last `state`."""
        return State(turn, spins, com_m, com_m_s, toes)

    def push(self, body: int, force_n: Array, at_m: Array, torque_nm: Array | None = None) -> None:
        """An outside force at a world point, for the next step."""
        engine = self.engine
        engine.applyExternalForce(*self.links[body], force_n, at_m, engine.WORLD_FRAME)
        if torque_nm is not None:
            engine.applyExternalTorque(*self.links[body], torque_nm, engine.WORLD_FRAME)

    def drive(
        self, state: State, torques_nm: Array, toes_nm: tuple[float, ...], substeps: int
    ) -> None:
        """Joint torques (world axes) for the next step. `state` is current."""
        engine, own_nm = self.engine, (torques_nm[:, None] @ state.rotations[1:])[:, 0]
        for joint, seam in self._seams.items():
            seam.drive(torques_nm[joint])
        for section in self._sections:
            if section.ball_links:
                forces = own_nm[section.joints].tolist()
                engine.setJointMotorControlMultiDofArray(
                    section.id, section.ball_links, engine.TORQUE_CONTROL, forces=forces
                )
            if section.toes:
                self._drive_toes(section, state, toes_nm, substeps)

    def _drive_toes(
        self, section: Multibody, state: State, toes_nm: tuple[float, ...], substeps: int
    ) -> None:
        ups = [state.rotations[self.model.feet[side], 2].tolist() for side in section.sides]
        # A motor that would lower the toes gives exactly its force limit while the floor stops it.
        # PyBullet grants each substep the impulse of the whole step, hence the division.
        self.engine.setJointMotorControlArray(
            section.id,
            section.toes,
            self.engine.POSITION_CONTROL,
            [min(max(-math.atan2(y, z) - _TOE_DROOP_RAD, 0), _TOE_LIFT_RAD) for _, y, z in ups],
            forces=[max(toes_nm[side], self._slack_toe_nm) / substeps for side in section.sides],
        )

    def restrain(
        self,
        state: State,
        stops: list[Stop],
        friction_nm: Array | None,
        step_s: float,
        substeps: int,
    ) -> None:
        """The joints' stops and dry friction for the next step. One with stops has no substeps.

        Friction is the most torque about each of a joint's axes.
        """
        while self._welds:
            self.engine.removeConstraint(self._welds.pop())
        if friction_nm is not None or self._friction_nms is not None:
            # PyBullet grants each substep the impulse of the whole step.
            most_nm = np.zeros(len(self._pivots)) if friction_nm is None else friction_nm / substeps
            if self._friction_nms is None or (most_nm * step_s != self._friction_nms).any():
                for section in self._sections:
                    section.set_friction(most_nm)
            self._friction_nms = None if friction_nm is None else most_nm * step_s
            for joint in self._seams:  # which have no motors
                if most_nm[joint]:
                    local = self._parent_from_body(state, joint)
                    self._welds.append(self._pivots[joint].hold(local, most_nm[joint]))
        for stop in stops:
            local = self._parent_from_body(state, stop.joint)
            self._welds += self._pivots[stop.joint].stop(local, stop, step_s)

    def _parent_from_body(self, state: State, joint: int) -> Array:
        return state.rotations[self.model.parents[joint]].T @ state.rotations[joint + 1]

    def anchor_feet(self, anchored: bool) -> None:
        """Has friction also take back what a foot has crept, as it does more in longer steps."""
        if anchored != self._anchored:
            self._anchored = anchored
            for link, body in self.body_of_link.items():
                if body in self.model.paws:
                    self.engine.changeDynamics(*link, frictionAnchor=anchored)

    def meet(self, link: Link, groups: int) -> None:
        """Has the link collide with only these groups."""
        self.engine.setCollisionFilterGroupMask(*link, self._groups, groups)

    def ignore_collisions(self, pairs: frozenset[tuple[int, int]]) -> None:
        """Lets these pairs of bodies overlap, and no others but parent and child."""
        if pairs == self._ignored:
            return
        for a, b in sorted(pairs ^ self._ignored):
            self.engine.let_collide(self.links[a], self.links[b], (a, b) not in pairs)
        self._ignored = pairs

    def place(self, state: State) -> None:
        """Only to start from a state, or to go back to one and try a step again."""
        model, engine = self.model, self.engine
        turn, spins = state.rotations, state.spins_rad_s
        centres_m = state.com_m + model.offsets(turn)[1]
        velocities_m_s = state.com_m_s + model.offsets(rot.skew(spins) @ turn)[1]
        local = rot.to_quaternion(model.local_rotations(turn))
        own_spins = rot.rotate(rot.inverse(turn[1:]), model.across_joints @ spins)
        for section in self._sections:
            base, joints = section.bodies[0], section.joints
            engine.resetBasePositionAndOrientation(
                section.id, centres_m[base], rot.to_quaternion(turn[base])
            )
            engine.resetBaseVelocity(section.id, velocities_m_s[base], spins[base])
            for link, side in zip(section.toes, section.sides, strict=True):
                engine.resetJointState(section.id, link, *state.toes[side])
            if section.ball_links:
                engine.resetJointStatesMultiDof(
                    section.id,
                    section.ball_links,
                    local[joints].tolist(),
                    own_spins[joints].tolist(),
                )
