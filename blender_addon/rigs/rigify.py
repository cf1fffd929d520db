"""Describes a human that Rigify generated.

Rigify makes an ORG- and a DEF- bone of each bone of the metarig. A joint is at the DEF- bone's
head, which tweak controls can move, and has the ORG- bone's axes, which carry the next joint.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...physics_core.skeleton import LIMB_PARTS, SIDES
from .control_rig import (
    ControlLink,
    ControlRig,
    Hinge,
    Joint,
    Limb,
    carriers_of,
    line_of,
    parents_of,
    rest_offset,
    switches_of,
)

_LIMBS = tuple((parts, side) for parts in (LIMB_PARTS[:3], LIMB_PARTS[3:]) for side in SIDES)
_MECHANISM = ("ORG-", "MCH-", "DEF-", "VIS_")


def is_rigify_human(rig: Any) -> bool:
    bones = rig.pose.bones
    needed = ["root", "torso", "spine_fk", "neck", "head", "ORG-spine", "DEF-spine"]
    for (upper, lower, end), side in _LIMBS:
        own = [f"{upper}_parent", f"{upper}_ik", f"{end}_ik", f"MCH-{lower}_ik"]
        own += [
            f.format(part) for part in (upper, lower, end) for f in ("{}_fk", "DEF-{}", "ORG-{}")
        ]
        needed += [f"{name}.{side}" for name in own]
    return all(name in bones for name in needed) and all(
        "IK_FK" in bones[f"{parts[0]}_parent.{side}"] for parts, side in _LIMBS
    )


def describe_rigify(rig: Any, limbs: str) -> ControlRig:
    bones, parents, carriers = rig.data.bones, parents_of(rig), carriers_of(rig)
    spine = ["spine"]
    while f"DEF-{(vertebra := f'spine.{len(spine):03}')}" in bones:
        spine.append(vertebra)
    trunk = [name for name in spine if _control(name, "_fk") in bones]
    joints = _joints(rig, spine, trunk[-1])
    roles = {"pelvis": "DEF-spine", "chest": f"DEF-{trunk[-1]}", "head": f"DEF-{spine[-1]}"}
    roles |= {f"{part}.{side}": f"DEF-{part}.{side}" for parts, side in _LIMBS for part in parts}

    links, chains, switches, solvers = list(_trunk_links(spine, trunk)), [], {}, []
    for parts, side in _LIMBS:
        names = [f"{part}.{side}" for part in parts]
        switch = rig.pose.bones[_control(names[0], "_parent")]
        switches[switch.path_from_id() + '["IK_FK"]'] = float(limbs == "fk")
        if limbs == "fk":
            upper, lower, end = (
                _copied(rig, _control(name, "_fk"), name, places=name == names[0]) for name in names
            )
            # Rigify's IK stretches a limb, and even shortens one that it bends.
            links += [replace(upper, spans_to=lower), replace(lower, spans_to=end), end]
        else:
            solver = rig.pose.bones["MCH-" + _control(names[1], "_ik")]
            constraints = [c for c in solver.constraints if c.type == "IK"]
            solvers += [(solver.name, constraint.name) for constraint in constraints]
            chains.append(_limb(rig, names, constraints[-1]))
            # Watching past the heel's roll leaves that as it was animated.
            watched = parents[constraints[-1].subtarget]
            links.append(_copied(rig, _control(names[2], "_ik"), names[2], watched=watched))
        links += [_tweak(_control(name, "_tweak"), name) for name in names]
    toes = [f"toe.{side}" for side in SIDES if f"DEF-toe.{side}" in joints]
    for toe in toes:
        split = _control(toe, f"_{limbs}")
        control = split if split in bones else toe
        links.append(_copied(rig, control, toe, places=False, after_ik=control == toe))
    linked = {link.joint for link in links} | {f"DEF-{n}" for n in spine} | set(roles.values())
    for joint in joints.values():
        if joint.name not in linked:
            links += _other_link(rig, joint)
    links = [link for link in links if link.control in bones]
    links.sort(key=lambda link: len(list(line_of(link.control, carriers))))

    keyed = {link.joint for link in links} | {f"DEF-{name}" for name in spine}
    refusals = {
        name: f'No control of the bone "{name}" was found; leave it out of the ragdoll.'
        for name in joints.keys() - keyed
    }
    sampled = {name for name in parents if not name.startswith(_MECHANISM)}
    sampled |= {name for joint in joints.values() for name in (joint.name, joint.turned_by)}
    owners = {b.name: _joint_at(b.name, parents, joints) for b in bones if b.use_deform}
    return ControlRig(
        tuple(joints.values()),
        roles,
        tuple(links),
        tuple(chains),
        switches_of(rig, switches),
        tuple(solvers),
        parents,
        carriers,
        frozenset(sampled),
        {bone: joint for bone, joint in owners.items() if joint},
        always_posed=tuple(f"DEF-{toe}" for toe in toes),
        refusals=refusals,
    )


def _control(name: str, suffix: str) -> str:
    """A control's name as Rigify derives it: the suffix goes before the side or number."""
    stem, dot, rest = name.partition(".")
    return stem + suffix + dot + rest


def _joints(rig: Any, spine: list[str], chest: str) -> dict[str, Joint]:
    """One tree of the deforming bones, less the face and the second half of each segment."""
    parents = parents_of(rig)
    joints, above = {"root": Joint("root", None, "root")}, "root"
    for name in spine:
        axes = "ORG-" if name in (spine[0], chest) else "DEF-"
        joints[f"DEF-{name}"] = Joint(f"DEF-{name}", above, axes + name)
        above = f"DEF-{name}"
    lines = {name: list(line_of(name, parents)) for name in parents if name.startswith("ORG-")}
    for original in sorted(lines, key=lambda name: len(lines[name])):
        name = "DEF-" + original[4:]
        if name in parents and name not in joints and "ORG-face" not in lines[original]:
            parent = _joint_at(parents[original], parents, joints)
            joints[name] = Joint(name, parent or "root", original)
    return joints


def _joint_at(bone: str | None, parents: dict[str, str | None], joints: Any) -> str | None:
    names = ("DEF-" + name[4:] for name in line_of(bone, parents) if name[:4] in ("ORG-", "DEF-"))
    return next((name for name in names if name in joints), None)


def _trunk_links(spine: list[str], trunk: list[str]) -> Iterator[ControlLink]:
    pairs = [("root", "root"), ("torso", "DEF-spine")]
    pairs += [(_control(name, "_fk"), f"DEF-{name}") for name in trunk]
    pairs += [("neck", f"DEF-{spine[len(trunk)]}"), ("head", f"DEF-{spine[-1]}")]
    for control, joint in pairs:
        yield ControlLink(control, control, joint, None)
    for name in spine[1:-1]:
        if name != trunk[-1]:  # Its tweak would carry the arms off.
            yield _tweak(f"tweak_{name}", name)


def _copied(
    rig: Any,
    control: str,
    name: str,
    watched: str | None = None,
    places: bool = True,
    after_ik: bool = False,
) -> ControlLink:
    """The link of a control that the source may have left anywhere, being switched off."""
    watched = watched or control
    offset = rest_offset(rig, f"ORG-{name}", watched)
    return ControlLink(control, watched, f"DEF-{name}", offset, places=places, after_ik=after_ik)


def _tweak(control: str, name: str) -> ControlLink:
    """Takes up what a hinge, or a spine that is blended from its controls, cannot do."""
    return ControlLink(control, f"DEF-{name}", f"DEF-{name}", np.eye(4), turns=False, after_ik=True)


def _limb(rig: Any, names: list[str], constraint: Any) -> Limb:
    upper, lower, end = (f"DEF-{name}" for name in names)
    root, origin = _control(names[0], "_ik"), f"ORG-{names[0]}"
    rest = np.array([rest_offset(rig, origin, f"ORG-{name}")[:3, 3] for name in names[1:]])
    pole = constraint.pole_subtarget or None
    offset = rest_offset(rig, origin, root)
    return Limb(
        upper, (end, np.zeros(3)), root, offset, pole, constraint.pole_angle, Hinge(lower, rest)
    )


def _other_link(rig: Any, joint: Joint) -> Iterator[ControlLink]:
    """A collarbone, a finger or a tail."""
    name = joint.name.removeprefix("DEF-")
    for control in (name, _control(name, "_fk")):
        if control in rig.data.bones:
            is_collarbone = name.startswith("shoulder")
            yield ControlLink(control, control, joint.name, None, after_ik=not is_collarbone)
            return
