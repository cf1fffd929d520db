"""Pins as constraints in an engine. Letting go only removes one, so momentum is kept."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..directing import Pin
from ..dynamics.rigid_body import State
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..maths.signals import smoothstep
from ..scene.keyed_motion import Pose, Track
from ..shot import GRAVITY_M_S2
from .bullet import CHARACTERS, ERROR_REDUCTION, GROUND, PROPS, Link
from .props import RunningProps
from .puppet import Puppet

_STRONGEST = 12.0
"""In body weights. Past this a pin stretches."""
_REACHING_S, _REACHING_M_S = 0.25, 1.5
_CLEARING_S = 0.3
"""A hand that held something passes through it for this long after it lets go."""


class Tie(NamedTuple):
    """A pin, ready for a run."""

    pin: Pin
    character: int
    held: Array
    """Per tick."""
    track: Track | None


class Grip(NamedTuple):
    """How a pin took hold, in its target's frame."""

    since_s: float
    gap_m: Array
    drift_m_s: Array
    target_from_body: Array
    until_s: float = np.inf

    def point_m(self, time_s: float, snap: bool) -> Array:
        """Where the body's centre is wanted. It gets there from the speed that it had."""
        lasts_s = _REACHING_S + snap * float(rot.length(self.gap_m)) / _REACHING_M_S
        x = min((time_s - self.since_s) / lasts_s, 1.0)
        coasting = self.drift_m_s * _REACHING_S * x * (1 - x) ** 2
        return self.gap_m * (1 - snap * smoothstep(x)) + snap * coasting


Grips = tuple[Grip | None, ...]


class Harness:
    """Holds the pelvis over legs that are left animated. They pass through the ground."""

    def __init__(self, puppet: Puppet) -> None:
        self._engine = engine = puppet.engine
        self._most_n = 10 * _STRONGEST * GRAVITY_M_S2 * puppet.model.mass_kg
        zero = (0, 0, 0)
        self._id = engine.createConstraint(
            *puppet.links[0], -1, -1, engine.JOINT_FIXED, *[zero] * 3
        )
        for link, body in puppet.body_of_link.items():
            if body and puppet.model.in_leg[body - 1]:
                puppet.meet(link, PROPS)

    def carry(self, pelvis: Pose, step_s: float) -> None:
        lead_s = step_s / ERROR_REDUCTION
        turn = rot.to_quaternion(rot.from_vector(pelvis.spin_rad_s * lead_s) @ pelvis.rotation)
        position_m = pelvis.position_m + pelvis.velocity_m_s * lead_s
        self._engine.changeConstraint(self._id, position_m, turn, maxForce=self._most_n)

    def used(self) -> Array:
        """The force [N] and torque [N·m] of the last step."""
        return np.reshape(self._engine.getConstraintState(self._id), (2, 3))


class RunningPins:
    def __init__(
        self, ties: list[Tie], grips: Grips, puppets: list[Puppet], props: RunningProps
    ) -> None:
        self._ties, self.grips, self._puppets, self._props = ties, list(grips), puppets, props
        self._engine = puppets[0].engine
        self._constraints: dict[int, int] = {}

    @property
    def holding(self) -> bool:
        return bool(self._constraints)

    def holds(self, character: int) -> bool:
        owned = any(self._ties[index].character == character for index in self._constraints)
        return owned or bool(self.pinned(character))

    def pinned(self, character: int) -> tuple[int, ...]:
        """The character's bodies that are tied to more than a prop."""
        bodies = []
        for index in self._constraints:
            pin, owner = self._ties[index][:2]
            if owner == character and pin.to_prop is None:
                bodies.append((character, pin.body))
            if pin.to_character and pin.to_character[0] == character:
                bodies.append(pin.to_character)
        return tuple(self._puppets[who].model.spec.index(body) for who, body in bodies)

    def switch(self, tick: int, time_s: float, states: list[State]) -> None:
        """Takes hold and lets go, as the keys say."""
        for index, (tie, grip) in enumerate(zip(self._ties, self.grips, strict=True)):
            if tie.held[tick] and (grip is None or grip.until_s <= time_s):
                self.grips[index] = grip = self._grip(tie, time_s, states)
            if grip is None:
                continue
            if tie.held[tick] and index not in self._constraints:
                self._constraints[index] = self._constrain(tie, grip)
            elif not tie.held[tick]:
                self.grips[index] = grip = grip._replace(until_s=min(grip.until_s, time_s))
                if index in self._constraints:
                    self._engine.removeConstraint(self._constraints.pop(index))
            if clear := time_s > grip.until_s + _CLEARING_S:
                self.grips[index] = None
            self._collide(tie, clear)

    def pull(self, time_s: float, step_s: float) -> None:
        for index, constraint in self._constraints.items():
            tie, grip = self._ties[index], self.grips[index]
            assert grip is not None
            now, then = (self._anchor_m(tie, grip, time_s + later) for later in (0, step_s))
            # The engine closes only part of the gap in a step, so a moving anchor is led.
            self._engine.changeConstraint(
                constraint,
                now + (then - now) / ERROR_REDUCTION,
                maxForce=_STRONGEST * GRAVITY_M_S2 * self._puppets[tie.character].model.mass_kg,
            )

    def _anchor_m(self, tie: Tie, grip: Grip, time_s: float) -> Array:
        point_m = grip.point_m(time_s, tie.pin.snap)
        return tie.track.at(time_s).about(point_m).position_m if tie.track else point_m

    def _grip(self, tie: Tie, time_s: float, states: list[State]) -> Grip:
        def pose(character: int, name: str) -> Pose:
            puppet, state = self._puppets[character], states[character]
            body = puppet.model.spec.index(name)
            centre_m, velocity_m_s = puppet.centres[body]
            return Pose(state.rotations[body], centre_m, velocity_m_s, state.spins_rad_s[body])

        own = pose(tie.character, tie.pin.body)
        if tie.track:
            target = tie.track.at(time_s)
        elif tie.pin.to_character:
            target = pose(*tie.pin.to_character)
        else:
            row = self._props.rows[tie.pin.to_prop]
            target = Pose(rot.from_quaternion(row[3:7]), row[:3], row[7:10], row[10:])
        back = rot.inverse(target.rotation)
        drift_m_s = own.velocity_m_s - target.velocities_m_s(own.position_m)
        gap_m = own.position_m - target.position_m
        return Grip(time_s, back @ gap_m, back @ drift_m_s, back @ own.rotation)

    def _ends(self, tie: Tie) -> tuple[Link, Link]:
        """The multibody is -1 for an object, which the engine does not have."""

        def link(character: int, name: str) -> Link:
            puppet = self._puppets[character]
            return puppet.links[puppet.model.spec.index(name)]

        pin, own = tie.pin, link(tie.character, tie.pin.body)
        if pin.to_character:
            return own, link(*pin.to_character)
        return own, Link(-1 if pin.to_prop is None else self._props.ids[pin.to_prop], -1)

    def _constrain(self, tie: Tie, grip: Grip) -> int:
        engine, carried = self._engine, tie.pin.to_prop is not None
        own, other = self._ends(tie)
        constraint: int = engine.createConstraint(
            *own,
            *other,
            engine.JOINT_FIXED if carried else engine.JOINT_POINT2POINT,
            (0, 0, 0),
            (0, 0, 0),
            grip.gap_m,
            childFrameOrientation=rot.to_quaternion(grip.target_from_body),
        )
        return constraint

    def _collide(self, tie: Tie, collide: bool) -> None:
        """What is held may overlap the body that holds it, and the next one up the limb."""
        own, other = self._ends(tie)
        puppet = self._puppets[tie.character]
        body = puppet.model.spec.bodies[puppet.body_of_link[own]]
        for near in {own, puppet.links[max(body.parent, 0)]}:
            if other.multibody >= 0:
                self._engine.let_collide(near, other, collide)
        if other.multibody < 0 and body.name.startswith(("hand", "forearm")):
            puppet.meet(own, CHARACTERS | PROPS | GROUND * collide)
