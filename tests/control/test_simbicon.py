"""SIMBICON in the core: the paper's law, the gaits, steering, and the loop that it shares."""

import json
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks import walking as trials
from poise.physics_core import storage
from poise.physics_core.control.legs.dimensions import Physique
from poise.physics_core.control.simbicon.foot_placement import PendulumState
from poise.physics_core.control.simbicon.gait_cycle import Cycle
from poise.physics_core.control.simbicon.published_law import PaperServos
from poise.physics_core.directing import Keys, Span
from poise.physics_core.dynamics.muscles import Gains
from poise.physics_core.dynamics.rigid_body import Model
from poise.physics_core.errors import InputError
from poise.physics_core.gait_files import GAITS, load_gait, preset_gait, save_gait
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import Shot
from poise.physics_core.simulation import simulate
from poise.physics_core.walk import GaitState, GaitStyle, Walk, dials
from shots import captured, track

RATE_HZ = trials.RATE_HZ


def walking(seconds, gait="walk", speed_m_s=None, **walk):
    return trials.walking(captured(), seconds, gait, speed_m_s, **walk)


@cache
def steady(gait):
    shot = walking(6.0, gait)
    return shot, simulate(shot)


def with_gait(shot, **changes):
    return replace(shot, walk=replace(shot.walk, gait=replace(shot.walk.gait, **changes)))


def resized(shot, factor):
    """Geometrically similar, of the same density."""

    def scaled(values, power=1):
        return tuple(value * factor**power for value in values)

    bodies = tuple(
        replace(
            body,
            joint_in_parent_m=scaled(body.joint_in_parent_m),
            centre_m=scaled(body.centre_m),
            mass_kg=body.mass_kg * factor**3,
            inertia_kg_m2=scaled(body.inertia_kg_m2, 5),
            max_torque_nm=body.max_torque_nm * factor**4,
            toes_m=body.toes_m * factor,
            shapes=tuple(
                replace(
                    s,
                    start_m=scaled(s.start_m),
                    end_m=scaled(s.end_m),
                    radius_m=s.radius_m * factor,
                )
                for s in body.shapes
            ),
        )
        for body in shot.ragdoll.bodies
    )
    clip = replace(shot.clip, positions_m=shot.clip.positions_m * factor)
    return replace(shot, ragdoll=replace(shot.ragdoll, bodies=bodies), clip=clip)


def pitch_rad(shot, take, body):
    return np.arcsin(take.clip.rotations[:, shot.ragdoll.index(body), 2, 1])


def test_the_published_preset_has_the_papers_numbers():
    gait = preset_gait("published")
    poses = [
        (s.swing_hip_rad, s.swing_knee_rad, s.swing_ankle_rad, s.stance_knee_rad)
        for s in gait.states
    ]
    assert poses == [(0.5, -1.1, 0.6, -0.05), (-0.1, -0.05, 0.15, -0.1)]
    assert (gait.method, gait.position_gain, gait.velocity_gain) == ("paper", 0.5, 0.2)
    assert (gait.states[0].seconds, gait.states[1].until_contact) == (0.3, True)


@pytest.mark.slow
def test_the_published_gait_survives_some_of_the_papers_pushes():
    shot, calm = steady("published")
    start_s, share = trials.time_of_phase_s(calm, trials.PAPER_PHASE), shot.ragdoll.mass_kg / 70
    ways = trials.SIMBICON_N.values()
    shots = [trials.pushed(shot, start_s, way, share * trials.paper_ns(way)) for way in ways]
    assert sum(map(trials.survives, shots)) >= 3


@pytest.mark.parametrize("side", [0, 1])
def test_the_stance_hip_takes_the_remainder(side):
    """Whatever the two servos ask, the pelvis gets just the torso's, and the thigh its own."""
    model = Model(captured().ragdoll)
    body, none = Physique(model), np.zeros(model.count - 1)
    wiring = PaperServos(Cycle(preset_gait("published"), body), body, Gains(none, none)).wirings[
        side
    ]
    swing, stance = model.thighs[side], model.thighs[1 - side]
    servos_nm = np.zeros((model.count - 1, 3))
    servos_nm[[swing - 1, stance - 1]] = thigh_nm, torso_nm = np.random.default_rng(0).normal(
        size=(2, 3)
    )
    on_bodies_nm = model.across_joints.T @ wiring.routed @ servos_nm
    assert on_bodies_nm[[0, swing, stance]] == pytest.approx(
        np.array([torso_nm, thigh_nm, -torso_nm - thigh_nm])
    )


def test_the_pendulum_keeps_its_orbital_energy():
    random = np.random.default_rng(1)
    for d_m, v_m_s, seconds, rate in random.uniform((-1, -2, 0, 2), (1, 2, 0.6, 5), (20, 4)):
        later = PendulumState(d_m, v_m_s).after(seconds, rate)
        assert later.v_m_s**2 - (rate * later.d_m) ** 2 == pytest.approx(
            v_m_s**2 - (rate * d_m) ** 2
        )


@pytest.mark.parametrize("gait", GAITS)
def test_every_gait_goes_its_way_with_no_help(gait):
    shot, take = steady(gait)
    assert take.fell_at_s is None and not take.notices
    assert take.assist.peak == take.assist.peak_torque_nm == 0
    style, moved_m = shot.walk.gait, trials.pelvis_m(take)[-1] - trials.pelvis_m(take)[-121]
    onward_m_s = moved_m.real / 2 * (-1 if style.backward else 1)
    assert onward_m_s == pytest.approx(style.speed_m_s, rel=0.4 if gait == "published" else 0.2)
    assert abs(trials.pelvis_m(take)[-1].imag) < 0.3


def test_the_walk_strikes_with_its_heel_leaves_from_its_toes_and_swings_its_arms():
    shot, take = steady("walk")
    late, planted = slice(3 * RATE_HZ, None), take.planted[3 * RATE_HZ :, 0].astype(int)
    foot_rad, changes = pitch_rad(shot, take, "foot.L")[late], np.diff(planted)
    striking_rad = [foot_rad[max(at - 3, 0) : at + 1].max() for at in np.flatnonzero(changes > 0)]
    assert min(striking_rad) > 0.1 and foot_rad[1:][changes < 0].max() < -0.6
    hand_m, ankle_m = (
        (track(shot, take, b) - track(shot, take, "pelvis"))[late, 0] for b in ("hand.R", "foot.L")
    )
    assert np.ptp(hand_m) > 0.25 and np.corrcoef(hand_m, ankle_m)[0, 1] > 0.7
    assert 0.1 < take.planted[late].all(axis=1).mean() < 0.3
    # A march lifts the thigh far higher.
    assert (
        pitch_rad(shot, take, "thigh.L").max()
        < 0.65
        < 0.9
        < pitch_rad(*steady("march"), "thigh.L").max()
    )


def test_only_the_run_leaves_the_ground():
    def aloft(gait):
        late = np.arange(4 * RATE_HZ, 6 * RATE_HZ)
        return 1 - np.isin(late, steady(gait)[1].trace.contact_samples).mean()

    assert aloft("walk") == 0 and aloft("run") > 0.1


@pytest.mark.parametrize(("gait", "seconds"), [("published", 12.0), ("walk", 4.0)])
@pytest.mark.slow
def test_it_falls_with_the_feedback_gains_at_zero(gait, seconds):
    shot = walking(seconds, gait)
    assert simulate(shot).fell_at_s is None
    assert simulate(with_gait(shot, position_gain=0, velocity_gain=0)).fell_at_s is not None


@pytest.mark.parametrize("factor", [0.6, 1.8])
def test_a_gait_keeps_its_froude_number_at_any_size(factor):
    own_m_s = trials.speed_m_s(steady("walk")[1], 4)
    take = simulate(resized(walking(6 * factor**0.5), factor))
    assert take.fell_at_s is None
    assert trials.speed_m_s(take, 4 * factor**0.5) == pytest.approx(own_m_s * factor**0.5, rel=0.08)


@pytest.mark.parametrize("way", ["forward right", "back", "back left"])
def test_it_survives_the_papers_push(way):
    start_s, way = trials.time_of_phase_s(steady("walk")[1], 0.1), trials.SIMBICON_N[way]
    take = simulate(trials.pushed(walking(7.0), start_s, way, trials.paper_ns(way)))
    assert take.fell_at_s is None and take.recovery_steps_s
    before = round(start_s * RATE_HZ) - 1
    assert (take.clip.positions_m[:before] == steady("walk")[1].clip.positions_m[:before]).all()


def test_a_push_that_nobody_could_survive_is_a_fall():
    take = simulate(trials.pushed(walking(3.5), 1.0, (1, 0), 450))
    assert take.falls_s == (take.fell_at_s,) and take.clip.positions_m[-1, 0, 2] < 0.3


def test_legs_that_are_keyed_limp_let_it_down():
    shot = walking(4.0)
    strength = np.interp(shot.clip.times_s, (1.5, 2), (1, 0))[:, None] * np.ones(6)
    assert 1.5 < simulate(replace(shot, keys=Keys(strength=strength))).fell_at_s < 2.5


@pytest.mark.parametrize(
    ("profile_m", "ground_m"),
    [(trials.slope(6), 0.3), (trials.slope(-6), -0.3), (trials.step_down(2.6), -0.15)],
)
def test_it_crosses_ground_that_it_cannot_see(profile_m, ground_m):
    take = simulate(trials.over(walking(5.0, blind=True), profile_m))
    heights_m = take.clip.positions_m[:, 0, 2]
    assert take.fell_at_s is None
    assert heights_m[-1] - heights_m[0] == pytest.approx(ground_m, abs=0.09)


def test_it_follows_a_curve_and_stands_on_its_mark():
    path_m = trials.figure_of_eight()[:200]
    take = simulate(walking(10.0, path_m=path_m, mark_m=tuple(path_m[170])))
    assert trials.astray_m(take, path_m) < 0.2
    assert abs(trials.pelvis_m(take)[-1] - complex(*path_m[170, :2])) < 0.15
    assert take.planted[-30:].all() and trials.speed_m_s(take, 9.5) < 0.03


def test_it_keeps_its_line_and_its_pace_where_a_curve_bends_the_other_way():
    path_m = trials.figure_of_eight()[300:700]
    take = simulate(walking(9.0, path_m=path_m))
    assert trials.astray_m(take, path_m) < 0.2
    landings = (np.diff(take.planted[2 * RATE_HZ :].astype(int), axis=0) > 0).sum()
    assert landings <= 7 * 2.2  # a shuffle takes four steps a second


def test_keys_stop_it_and_turn_it_on_the_spot():
    shot = walking(7.0)
    keys = {
        "speed_m_s": np.interp(shot.clip.times_s, (1.5, 2), (0.8, 0)),
        "heading_rad": np.interp(shot.clip.times_s, (3, 4.5), (0, math.pi / 2)),
    }
    take = simulate(replace(shot, walk=replace(shot.walk, **keys)))
    assert not take.notices and take.planted[-1].all()
    assert take.clip.rotations[-1, 0, :2, 1] == pytest.approx((0, 1), abs=0.12)
    assert abs(trials.pelvis_m(take)[-1] - trials.pelvis_m(take)[3 * RATE_HZ]) < 0.3


@pytest.mark.parametrize(
    ("walk", "words"),
    [
        ({"speed_m_s": 9.0}, "9.00 m/s was clamped"),
        ({"gait": "run", "speed_m_s": 0.2}, "0.20 m/s was raised"),
        ({"path_m": np.array([(0, 0, 0), (2, 0, 0), (0, 0.1, 0)])}, "too tight"),
        ({"heading_rad": np.repeat((0, 3.0), (10, 21))}, "turns too fast"),
    ],
)
def test_the_impossible_is_clamped_with_a_notice(walk, words):
    (notice,) = simulate(walking(0.5, **walk)).notices
    assert words in notice


def test_a_speed_may_ease_to_a_stand_through_those_that_are_too_slow():
    shot = walking(0.5, "run")
    easing = np.interp(shot.clip.times_s, (0, 0.2, 0.3, 0.45), (0, 2.5, 2.5, 0))
    assert not simulate(replace(shot, walk=replace(shot.walk, speed_m_s=easing))).notices


@pytest.mark.parametrize(("start_m", "ground_m"), [(7.0, 0.53), (-7.0, -0.95)])
def test_a_curve_starts_on_the_ground_under_it(start_m, ground_m):
    rise = math.tan(math.radians(6))
    hill = [(-20, -22 * rise), (20, 18 * rise)]
    shot = walking(1.0, path_m=np.array([(start_m, 0, 0), (start_m + 3, 0, 0)]))
    take = simulate(replace(trials.over(shot, hill), floor_m=None))
    level_m = steady("walk")[1].clip.positions_m[0, 0, 2]
    assert take.fell_at_s is None
    assert take.clip.positions_m[0, 0, 2] == pytest.approx(level_m + ground_m, abs=0.03)


def test_it_keeps_to_a_curve_until_it_is_abreast_of_a_mark():
    take = simulate(walking(4.5, path_m=np.array([(0, 0, 0), (5, 0, 0.0)]), mark_m=(2.5, 2.0, 0.0)))
    track_m = trials.pelvis_m(take)
    assert np.abs(track_m[track_m.real < 1.6].imag).max() < 0.12 < track_m[-1].imag
    assert not take.notices


def test_a_walker_in_a_cast_refuses_the_leads_span():
    walker = walking(1.0)
    with pytest.raises(InputError, match="SIMBICON"):
        replace(walker, controller="pd", span=Span(0.1, 0.4), others=(walker,))


def test_a_saved_shot_gives_the_same_take(tmp_path):
    shot = walking(1.5, "march", 0.7, mark_m=(2.0, 1.0, 0.0))
    storage.save(shot, tmp_path / "shot.npz")
    again = simulate(storage.load(Shot, tmp_path / "shot.npz"))
    assert (again.clip.rotations == simulate(shot).clip.rotations).all()
    assert rot.length(again.clip.positions_m[-1, 0] - again.clip.positions_m[0, 0]) > 0.2


@pytest.mark.parametrize(
    "change", [{"loop": True}, {"span": Span(0.1, 0.4)}, {"animated": ("leg.L",)}]
)
def test_what_a_walk_cannot_do_is_refused(change):
    with pytest.raises(InputError, match="SIMBICON"):
        replace(walking(1.0), **change)


@pytest.mark.parametrize("gait", GAITS)
def test_a_gait_file_is_read_back_whole(gait, tmp_path):
    save_gait(preset_gait(gait), tmp_path / "gait.json")
    assert load_gait(tmp_path / "gait.json") == preset_gait(gait)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ({"format": 2, "states": [{}]}, '"format" is 2'),
        ({"format": 1, "states": [{"seconds": 0}]}, r'"states\[0\].seconds" is 0'),
        ({"format": 1, "states": [{}], "speed_m_s": 5}, "not between its slowest and its fastest"),
    ],
)
def test_a_bad_gait_file_is_refused_with_its_key(contents, words, tmp_path):
    (tmp_path / "gait.json").write_text(json.dumps(contents))
    with pytest.raises(InputError, match=words):
        load_gait(tmp_path / "gait.json")


def test_any_gait_within_its_ranges_gives_a_finite_take():
    random = np.random.default_rng(2)

    def drawn(kind, but=()):
        ranges = {name: dial for name, dial in dials(kind).items() if name not in but}
        return {name: random.uniform(dial.least, dial.most) for name, dial in ranges.items()}

    for method in ("paper", "pendulum", "pendulum", "pendulum"):
        count = random.integers(1, 4)
        states = tuple(
            GaitState("", bool(random.integers(2)), **drawn(GaitState)) for _ in range(count)
        )
        gait = GaitStyle(
            states, method=method, **drawn(GaitStyle, ("speed_m_s", "slowest_m_s", "fastest_m_s"))
        )
        take = simulate(replace(walking(1.5), walk=Walk(gait)))
        assert np.abs(take.clip.positions_m).max() < 10
