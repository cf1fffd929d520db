"""Finds the controls of any other rig from its constraints, and from the user's map."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from ...physics_core.errors import InputError, require
from ...physics_core.skeleton import ROLES
from ..animation.fcurves import curves_for
from .control_rig import (
    ControlLink,
    ControlRig,
    Joint,
    Limb,
    carriers_of,
    line_of,
    parents_of,
    rest_offset,
    switches_of,
)

_COPIES = {
    "rotation": ("COPY_TRANSFORMS", "COPY_ROTATION"),
    "location": ("COPY_TRANSFORMS", "COPY_LOCATION"),
}
_FOLLOWING = ("COPY_TRANSFORMS", "COPY_ROTATION", "COPY_LOCATION", "IK")
_SAME_PLACE = 0.01
"""As a share of a bone's length."""


def overruled(bone: str, constraint: Any) -> InputError:
    return InputError(
        f'The constraint "{constraint.name}" on the bone "{bone}" would overrule the take; '
        "name the control that moves it under Setup > Control Rig or with --control, "
        "turn it off, or first use Pose > Animation > Bake Action with Visual Keying "
        "and Clear Constraints."
    )


def deforming_tree(rig: Any, chosen: set[str]) -> set[str]:
    """The deforming and the chosen bones with their ancestors; empty if none is constrained."""
    constraints = [c for bone in rig.pose.bones for c in bone.constraints if c.type in _FOLLOWING]
    if not constraints:
        return set()
    ends = (("target", "subtarget"), ("pole_target", "pole_subtarget"))
    controls = {
        getattr(c, bone) for c in constraints for of, bone in ends if getattr(c, of, 0) == rig
    }
    parents = parents_of(rig)
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform} - controls
    tree = {up for bone in deforming | (chosen & parents.keys()) for up in line_of(bone, parents)}
    shadows = _shadows(rig, tree).keys() - chosen
    return {bone for bone in tree if shadows.isdisjoint(line_of(bone, parents))}


def _shadows(rig: Any, tree: set[str]) -> dict[str, str]:
    """The bones that only double one of these, as MMD's D bones do, each with that one."""

    def moved_by(bone: Any) -> list[Any]:
        acting = (c for c in bone.constraints if c.enabled and c.influence > 0)
        return [c for c in acting if c.type != "IK" and not c.type.startswith("LIMIT_")]

    free = [b for b in rig.pose.bones if b.name in tree and b.bone.use_deform and not moved_by(b)]
    found = {}
    for bone in (b for b in rig.pose.bones if [c.influence for c in moved_by(b)] == [1]):
        own = bone.bone
        for twin in (other.bone for other in free if other.parent != bone != other):
            is_in_place = (twin.head_local - own.head_local).length < _SAME_PLACE * own.length
            beside = own.parent == twin.parent or (own.parent and own.parent.name in found)
            if is_in_place and beside and (own.parent != twin.parent or twin.children):
                found[own.name] = twin.name
    return found


def infer_controls(
    rig: Any, tree: set[str], roles: dict[str, str], limbs: str, chosen: Mapping[str, str]
) -> ControlRig | None:
    """The control rig, or None if its bones can be keyed. `chosen` maps roles to controls."""
    for role, control in chosen.items():
        _require_known(rig, roles, role, control)
    wiring = _Wiring(rig, limbs, set(roles.values()))
    if not chosen and not any(wiring.acting(bone) for bone in roles.values()):
        return None
    parents = parents_of(rig)
    names = sorted(tree, key=lambda name: (len(list(line_of(name, parents))), name))
    joints = [
        Joint(n, parents[n], n, bool(parents[n]) and rig.data.bones[n].use_connect) for n in names
    ]
    controls = {roles[role]: control for role, control in chosen.items()}

    links: list[ControlLink] = []
    refusals = {}
    for joint in joints:
        try:
            links += wiring.links(joint, controls.get(joint.name))
        except InputError as fault:
            refusals[joint.name] = str(fault)
    chains = []
    for bone, constraint in wiring.solvers:
        more, limb = _solver_links(rig, wiring.joint_of, bone, constraint, limbs)
        links += more
        chains += [limb] if limb else []
    deforming = (bone.name for bone in rig.data.bones if bone.use_deform)
    joint_of = _shadows(rig, tree) | {bone: bone for bone in tree}
    lines = {bone: filter(None, map(joint_of.get, line_of(bone, parents))) for bone in deforming}
    owners = {bone: next(line, "") for bone, line in lines.items()}
    return ControlRig(
        tuple(joints),
        roles,
        tuple(links),
        tuple(chains),
        switches_of(rig, wiring.switches),
        tuple((bone, constraint.name) for bone, constraint in wiring.solvers),
        parents,
        carriers_of(rig),
        frozenset(parents),
        {bone: joint for bone, joint in owners.items() if joint},
        always_posed=tuple(wiring.let_go),
        refusals=refusals,
    )


def _require_known(rig: Any, roles: dict[str, str], role: str, control: str) -> None:
    known = [name for name in ROLES if name in roles]
    require(role in roles, f'There is no role "{role}" to control; use one of {", ".join(known)}.')
    if control not in rig.data.bones:
        closest = get_close_matches(control, list(rig.data.bones.keys()), n=1)
        hint = f' (the closest is "{closest[0]}")' if closest else ""
        raise InputError(f'There is no control "{control}" for {role}{hint}; choose another.')


class _Wiring:
    """Follows constraints back to bones that can be keyed, noting the switches on the way."""

    def __init__(self, rig: Any, limbs: str, role_bones: set[str]) -> None:
        self.rig, self.limbs = rig, limbs
        self.switches: dict[str, float] = {}
        self.solvers: list[tuple[str, Any]] = []
        self.joint_of = {bone: bone for bone in role_bones}
        """The joint that turns with each bone."""
        self.let_go: dict[str, None] = {}
        """The joints that only keys hold up in a take."""
        animation = rig.animation_data_create()
        strips = [strip for track in animation.nla_tracks for strip in track.strips]
        actions = filter(None, (animation.action, *(strip.action for strip in strips)))
        self._keyed = {c.data_path for a in actions for c in curves_for(rig, a)}
        self._drivers = {c.data_path: c.driver for c in animation.drivers if not c.mute}
        self._limb_bones = role_bones

    def acting(self, bone: str) -> list[Any]:
        """The constraints that can overrule the bone's keys on some frame."""
        return [
            c
            for c in self.rig.pose.bones[bone].constraints
            if c.enabled and c.is_valid and not c.type.startswith("LIMIT_")
            if c.influence > 0 or self._varies(c)
        ]

    def links(self, joint: Joint, chosen: str | None) -> Iterator[ControlLink]:
        name = joint.name
        turner = self._source([name], "rotation", chosen)
        placer = None if joint.connected else self._source([name], "location", chosen)
        yield ControlLink(turner, name, name, np.eye(4), places=placer == turner)
        if placer not in (None, turner):
            yield ControlLink(str(placer), name, name, np.eye(4), turns=False)

    def _source(self, trail: list[str], channel: str, chosen: str | None) -> str:
        """The bone whose channel decides a joint's. `trail` has the joint and what it copies."""
        joint, bone = trail[0], trail[-1]
        if channel == "rotation":
            self.joint_of[bone] = joint
        acting = [c for c in self.acting(bone) if not self._lets_go(c, joint)]
        copies = [c for c in acting if c.type in _COPIES[channel]]
        for constraint in acting:
            if constraint.type == "IK" and joint in self._limb_bones:
                if (bone, constraint) not in self.solvers:
                    self.solvers.append((bone, constraint))
                    self._switch(constraint, self.limbs == "ik")
            elif constraint.type not in (*_FOLLOWING, "COPY_SCALE") and chosen is None:
                raise overruled(bone, constraint)
        if not copies:
            unexplained = any(c.type not in (*_FOLLOWING, "COPY_SCALE") for c in acting)
            return chosen if chosen and (unexplained or not acting) else bone
        # By convention the last of several copies is the IK chain, laid over the FK one.
        wanted = [c for c in copies if c.subtarget == chosen]
        copy = wanted[-1] if wanted else copies[-1 if self.limbs == "ik" else 0]
        for later in copies[copies.index(copy) + 1 :]:
            if not (self._varies(later) and self._switch(later, False)):
                copy = later
        whole = copy.influence == 1 and not self._varies(copy)
        if not whole and not (self._varies(copy) and self._switch(copy, True)) and chosen is None:
            raise overruled(bone, copy)
        if chosen is not None and copy.subtarget != chosen and not self._leads_on(copy):
            return chosen
        taken = self.joint_of.get(copy.subtarget, joint) != joint
        if copy.target != self.rig or not copy.subtarget or (taken and channel == "rotation"):
            raise overruled(bone, copy)
        if copy.subtarget in trail:  # A cycle.
            raise overruled(bone, copy)
        return self._source([*trail, copy.subtarget], channel, chosen)

    def _lets_go(self, constraint: Any, joint: str) -> bool:
        """Whether takes switch it off: it follows another object, which they cannot key."""
        ends = getattr(constraint, "targets", [constraint])
        is_outside = any(getattr(end, "target", None) not in (None, self.rig) for end in ends)
        if not is_outside or constraint.type == "IK" or not self._switch(constraint, False):
            return False
        self.let_go[joint] = None
        return True

    def _leads_on(self, copy: Any) -> bool:
        """Whether the bone that is copied is itself moved by a constraint."""
        return copy.target == self.rig and bool(copy.subtarget and self.acting(copy.subtarget))

    def _varies(self, constraint: Any) -> bool:
        path = constraint.path_from_id("influence")
        return path in self._keyed or path in self._drivers

    def _switch(self, constraint: Any, on: bool) -> bool:
        """Has takes set the influence, or the one property that drives it. False if it cannot."""
        path = constraint.path_from_id("influence")
        if (driver := self._drivers.get(path)) is not None:
            if len(driver.variables) != 1 or driver.variables[0].type != "SINGLE_PROP":
                return False
            name, target = driver.variables[0].name, driver.variables[0].targets[0]
            formula = driver.expression.replace(" ", "") if driver.type == "SCRIPTED" else name
            if target.id != self.rig or not re.fullmatch(rf"(1(\.0*)?-)?{name}", formula):
                return False
            if not target.data_path.endswith('"]'):
                return False
            path, on = target.data_path, on == (formula == name)
        return self.switches.setdefault(path, float(on)) == float(on)


def _solver_links(
    rig: Any, joint_of: dict[str, str], bone: str, constraint: Any, limbs: str
) -> tuple[list[ControlLink], Limb | None]:
    """The chain's own bones are keyed too, so the solver starts at its solution and stays."""
    parents = parents_of(rig)
    chain = list(line_of(bone if constraint.use_tail else parents[bone], parents))
    chain = chain[: constraint.chain_count or None]
    ends = [(constraint.target, constraint.subtarget)]
    ends += [(constraint.pole_target, constraint.pole_subtarget)] if constraint.pole_target else []
    if any(owner != rig or not name for owner, name in ends):
        require(
            limbs == "fk",
            f'The IK of the bone "{bone}" aims at another object, which a take cannot key; '
            "bake the limbs as FK, or give it a bone of this armature as its target.",
        )
        return [], None
    joint, target = joint_of[bone], constraint.subtarget
    tip = np.eye(4)
    tip[1, 3] = rig.data.bones[bone].length if constraint.use_tail else 0.0
    tip = rest_offset(rig, joint, bone) @ tip
    link = ControlLink(target, target, joint, tip, turns=False)
    if not constraint.pole_target or chain[-1] not in joint_of:
        return [link], None
    upper = joint_of[chain[-1]]
    offset = rest_offset(rig, upper, chain[-1])
    pole = constraint.pole_subtarget
    return [link], Limb(upper, (joint, tip[:3, 3]), chain[-1], offset, pole, constraint.pole_angle)
