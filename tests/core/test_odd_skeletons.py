"""Kinds of skeleton that public rigs have, with names that say nothing."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from poise.physics_core.creatures import find_any_roles
from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.maths import rotations as rot
from poise.physics_core.roles.attachments import leaders, with_limbs_joined
from poise.physics_core.skeleton import Skin, is_humanoid
from rigs import BONES, HUMAN, posed, swaying

SIDES = (("Left", 1), ("Right", -1))
LIMBS = {role: bone for role, bone in BONES.items() if "." in role}


def found(skeleton, clip):
    """The name of each role's bone, found without the names."""
    unnamed = replace(skeleton, names=tuple(f"b{i}" for i in range(len(skeleton.names))))
    roles = find_any_roles(with_limbs_joined(unnamed, clip), clip)
    return {role: skeleton.names[bone] for role, bone in roles.items()}


def rehung(skeleton, **parents):
    index = skeleton.names.index
    old = zip(skeleton.names, skeleton.parents, strict=True)
    new = (index(parents[name]) if name in parents else parent for name, parent in old)
    return replace(skeleton, parents=tuple(new))


def rooted(rows=HUMAN):
    return [("Root", None, (0, 0, 0)), ("Floor", "Root", (0, 0, -0.96))] + [
        (name, parent or "Root", at) for name, parent, at in rows
    ]


def test_feet_that_hang_from_the_root_belong_to_their_legs():
    skeleton, clip = posed(rooted())
    tails = np.array([(0, 0, -0.4)] * len(skeleton.names), float)
    skeleton = replace(rehung(skeleton, LeftFoot="Floor", RightFoot="Floor"), tail_in_bone_m=tails)
    assert LIMBS.items() <= found(skeleton, clip).items()


def test_twist_bones_in_the_chain_and_correctives_beside_it_are_passed_over():
    """As DAZ's figures have the first, and MetaHumans the second."""
    rows = []
    for name, parent, at in HUMAN:
        if name.endswith(("tLeg", "tFoot", "ForeArm", "Hand")):
            half = np.divide(at, 2)
            rows += [(f"{name}Twist", parent, half), (name, f"{name}Twist", half)]
            rows += [(f"{name}Fix{i}", name, 0.04 * axis) for i, axis in enumerate(np.eye(3))]
        else:
            rows.append((name, parent, at))
    assert LIMBS.items() <= found(*posed(rows)).items()


def test_a_leg_of_three_long_bones_stands_on_its_paw():
    rows = [row for row in HUMAN if not row[0].endswith(("tLeg", "Foot", "ToeBase"))]
    for side, _ in SIDES:
        rows += [(f"{side}Leg", f"{side}UpLeg", (0, -0.18, -0.33))]
        rows += [(f"{side}Hock", f"{side}Leg", (0, 0.26, -0.28))]
        rows += [(f"{side}Foot", f"{side}Hock", (0, -0.08, -0.25))]
        rows += [(f"{side}ToeBase", f"{side}Foot", (0, -0.09, -0.03))]
    assert LIMBS.items() <= found(*posed(rows)).items()


def tail(length_m, parent="Hips"):
    names = [parent, *(f"Tail{i}" for i in range(4))]
    return [(name, above, (0, length_m / 4, -0.05)) for above, name in pairwise(names)]


def stooping(radians):
    return lambda name, times_s: (
        swaying(name, times_s) + np.array([radians * (name == "Spine"), 0, 0])
    )


def test_a_tail_is_no_leg_and_a_long_one_under_a_stooped_trunk_makes_a_creature():
    assert LIMBS.items() <= found(*posed([*HUMAN, *tail(1.7)])).items()
    assert not is_humanoid(found(*posed([*HUMAN, *tail(1.7)], angles=stooping(0.9))))


def test_a_bird_s_wings_are_no_legs():
    def flapping(name, times_s):
        return 0 * swaying(name, times_s) if name.endswith("Arm") else stooping(1.55)(name, times_s)

    skeleton, clip = posed([*HUMAN, *tail(0.3)], angles=flapping)
    unnamed = replace(skeleton, names=tuple(f"b{i}" for i in range(len(skeleton.names))))
    ragdoll, bone_map = fit_ragdoll(unnamed, clip, find_any_roles(unnamed, clip))
    legs = [
        skeleton.names[b]
        for b, body in zip(bone_map.bones, ragdoll.bodies, strict=True)
        if "." in body.region
    ]
    assert {"LeftLeg", "RightLeg"} <= set(legs)
    assert not any("Arm" in name or "Tail" in name for name in legs)


@pytest.mark.parametrize("degrees", [0, 20, 35, 55])
def test_a_shoe_s_sole_is_on_the_floor_at_any_heel(degrees):
    toe_m = rot.from_vector(np.radians([degrees, 0, 0])) @ (0, -0.13, -0.06)
    rows = [(name, above, toe_m if name.endswith("ToeBase") else at) for name, above, at in HUMAN]
    skeleton, clip = posed(rows)
    roles, floor_m = find_any_roles(skeleton, clip), toe_m[2] - 0.02
    shoe_m = [
        (x, y, z) for x in (-0.04, 0.04) for y in (0.04, 0, toe_m[1] - 0.05) for z in (0, floor_m)
    ]
    feet = [roles["foot.L"], roles["foot.R"]]
    skin = Skin(np.repeat(feet, len(shoe_m)), np.array(shoe_m * 2))
    ragdoll, bone_map = fit_ragdoll(skeleton, clip, roles, skin=skin)
    turn = bone_map.to_bodies(clip).rotations[0, foot := ragdoll.index("foot.L")]
    bottoms_m = [(turn @ pad.start_m)[2] - pad.radius_m for pad in ragdoll.bodies[foot].shapes[1:]]
    assert bottoms_m == pytest.approx([floor_m] * 4, abs=0.005)


def test_helpers_follow_the_body_that_they_stay_with_and_others_do_not():
    helpers = [("Weapon", "RightHand", (-0.1, 0, 0)), ("FootIK", "LeftFoot", (0, 0, 0))]
    skeleton, clip = posed([*rooted(), *helpers])
    roles, names = find_any_roles(*posed(rooted())), skeleton.names
    parents = rehung(skeleton, Weapon="Floor", FootIK="Floor").parents
    led = leaders(parents, clip, list(roles.values()), roles["pelvis"], 0.85)
    assert {names[a]: names[b] for a, b in led.items()} == {
        "Weapon": "RightHand",
        "FootIK": "LeftFoot",
    }
