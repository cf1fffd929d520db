"""The ragdoll that is fitted to a rig, and the reference that is made of its clip."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import GRAVITY_M_S2, TICK_HZ, ContactOverride
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Skin
from poise.physics_core.staging.stage import Stage
from rigs import BONES, posed, swaying
from shots import captured, shot_of, speeds_m_s, standing


def test_an_adult_has_human_masses_feet_and_torque_caps():
    bodies = {body.name: body for body in standing(1).ragdoll.bodies}
    assert sum(body.mass_kg for body in bodies.values()) == pytest.approx(70)
    leg_kg = sum(bodies[f"{part}.L"].mass_kg for part in ("thigh", "shin", "foot"))
    assert 0.15 < leg_kg / 70 < 0.22
    pads = np.array([pad.start_m for pad in bodies["foot.L"].shapes[1:]])
    width_m, length_m, _ = np.ptp(pads, axis=0)
    assert 0.06 < width_m < 0.11
    assert 0.2 < length_m + bodies["foot.L"].toes_m < 0.29
    assert max(body.max_torque_nm for body in bodies.values()) <= 300
    assert bodies["foot.R"].max_torque_nm <= 200


def test_bone_axes_do_not_change_the_ragdoll():
    skeleton, clip = posed()
    askew = rot.from_vector(np.random.default_rng(0).normal(size=(len(skeleton.names), 3)) * 2)
    tails = rot.rotate(rot.inverse(askew), skeleton.tail_in_bone_m)
    plain = shot_of(skeleton, clip)
    turned = shot_of(
        replace(skeleton, tail_in_bone_m=tails), replace(clip, rotations=clip.rotations @ askew)
    )
    assert turned.clip.rotations == pytest.approx(plain.clip.rotations, abs=1e-6)
    foot = plain.clip.rotations[0, plain.ragdoll.index("foot.L")]
    assert foot == pytest.approx(np.diag([-1, -1, 1]), abs=0.02)


def test_a_limit_widens_only_where_the_clip_exceeds_it():
    def knee_bent_backwards(name, times_s):
        return swaying(name, times_s) - (0.7 * (name == "LeftLeg") * times_s[:, None]) * (1, 0, 0)

    ragdoll = standing(1, knee_bent_backwards).ragdoll
    left, right = (ragdoll.bodies[shin] for shin in ragdoll.pair("shin"))
    assert right.neutral_rad[0] + right.upper_rad[0] == pytest.approx(0, abs=0.01)
    assert max(abs(left.neutral_rad[0] + left.upper_rad[0]), 0) > 0.3


def test_a_limb_is_as_thick_as_its_skin():
    skeleton, clip = posed()
    roles = {role: skeleton.names.index(bone) for role, bone in BONES.items()}
    around = np.linspace(0, 20 * np.pi, 200)
    tube = np.stack([0.11 * np.cos(around), 0.11 * np.sin(around), -around / 150], axis=1)
    ragdoll, _ = fit_ragdoll(skeleton, clip, roles, skin=Skin(np.full(200, roles["thigh.L"]), tube))
    left, right = (ragdoll.bodies[thigh].shapes[0].radius_m for thigh in ragdoll.pair("thigh"))
    assert left == pytest.approx(0.11, abs=0.002)
    assert right < 0.08


def moved(shot, shift_m):
    positions = shot.clip.positions_m + shift_m[:, None]
    return replace(shot, clip=replace(shot.clip, positions_m=positions))


def test_a_drifting_floor_is_levelled_and_planted_feet_stay_put():
    shot = captured()
    stage = Stage.of(moved(shot, (2 + 0.015 * shot.clip.times_s[:, None]) * rot.UP))
    reference, pads = stage.reference, stage.model.pads
    assert reference.floor_m == pytest.approx(2.03, abs=0.03)
    soles_m = (reference.balls_m[..., 2] - stage.model.ball_radii_m)[:, pads].min(axis=2)
    assert np.percentile(np.abs(soles_m[reference.planted]), 95) < 0.004
    speeds = rot.length(np.gradient(reference.balls_m[:, pads], axis=0)).min(axis=2) * TICK_HZ
    assert np.median(speeds[reference.planted]) < 0.02
    assert reference.planted.any(axis=1).all()
    assert reference.planted.mean() == pytest.approx(0.6, abs=0.08)


def test_the_reference_of_a_run_falls_freely_between_its_steps():
    reference = Stage.of(captured("run")).reference
    flying = np.convolve(reference.planted.any(axis=1), np.ones(5), "same") == 0
    flying[:4] = flying[-4:] = False
    assert flying.sum() > 20
    assert rot.length(reference.com[flying, 2] + GRAVITY_M_S2 * rot.UP).max() < 0.5


def test_an_in_place_cycle_is_simulated_travelling_and_baked_in_place():
    shot = captured()
    velocity = np.diff(shot.clip.positions_m[[0, -1], 0], axis=0)[0] / shot.clip.duration_s
    take = simulate(moved(shot, -shot.clip.times_s[:, None] * velocity))
    assert take.travel_m_s == pytest.approx(velocity, abs=0.1)
    assert take.fell_at_s is None
    assert np.ptp(take.clip.positions_m[:, 0], axis=0).max() < 0.25


def test_a_contact_override_replaces_what_was_inferred():
    take = simulate(standing(1, contacts=(ContactOverride("foot.R", 0.39, 0.61, False),)))
    assert take.planted[:, 0].all()
    assert np.flatnonzero(~take.planted[:, 1]).tolist() == list(range(12, 19))


def test_a_hand_inside_the_trunk_is_left_there():
    def hand_in_belly(name, times_s):
        fixed = {"LeftArm": (0, 1.65, 0), "LeftForeArm": (0, 1.5, 0)}.get(name)
        return swaying(name, times_s) if fixed is None else np.tile(fixed, (len(times_s), 1))

    shot = standing(1, hand_in_belly)
    hand, spine = (shot.clip.positions_m[0, shot.ragdoll.index(b)] for b in ("hand.L", "spine"))
    assert rot.length(hand - spine) < 0.12
    take = simulate(shot)
    assert take.pose_error_m < 0.01
    assert speeds_m_s(take).max() < 1
