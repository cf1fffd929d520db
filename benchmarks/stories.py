"""What has to happen in each example, as measures of its footage.

The mannequin faces -Y with its left toward +X. An index is a frame less one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from numpy.linalg import norm

from .footage import Array, Character, Footage, placed
from .rules import Check, balls, clearance_m

Story = Iterator[Check]
FEET = ("foot.L", "foot.R")
X = np.array([1.0, 0.0, 0.0])
STRIDE = 38
"""Frames of the walk, in which it goes 1.24 m."""
STILL_M_S = 0.03
TOUCHING_M = 0.015


def shove(footage: Footage) -> Story:
    (hero,) = footage.characters
    aside_m = hero.centre_of_mass()[:, 0]
    yield Check("strays before it", np.ptp(aside_m[:44]), "m", most=0.15)
    yield Check("knocked aside", aside_m[44:104].max() - aside_m[44], "m", least=0.2)
    yield Check("steps aside", hero.point("foot.L")[44:104, 0].max(), "m", least=0.35)
    yield from _walks_on(footage, hero)


def ball(footage: Footage) -> Story:
    (hero,) = footage.characters
    ball_ns = 5 * footage.velocity(footage.props["Ball"].poses[:, 1, 3])
    body_ns = hero.ragdoll.mass_kg * footage.velocity(hero.centre_of_mass()[:, 1])
    hit = int(np.diff(ball_ns).argmin())
    before, after = max(hit - 1, 0), hit + 3
    lost_ns, gained_ns = ball_ns[before] - ball_ns[after], body_ns[after] - body_ns[before]
    yield Check("ball loses", lost_ns, "N·s", 25, 60)
    # The floor takes some through the feet meanwhile.
    yield Check("body gains", gained_ns / max(lost_ns, 1), "of that", 0.6, 1.3)
    yield Check("head recoils", np.ptp(hero.point("head")[hit:, 1]), "m", least=0.1)
    yield Check("ball ends at", footage.props["Ball"].poses[-1, 2, 3], "m up", 0.1, 0.3)
    yield _stays_up(hero)


def shot_running(footage: Footage) -> Story:
    (hero,), shot = footage.characters, 36
    centre_m = hero.centre_of_mass()
    speeds = -footage.velocity(centre_m[:, 1])
    yield Check("runs at", speeds[shot - 12 : shot].mean(), "m/s", 3, 4.2)
    yield Check("keeps", speeds[shot + 4] / speeds[shot - 2], "of its speed", 0.75, 1.1)
    yield Check("carried on", centre_m[shot, 1] - centre_m[-1, 1], "m", 1, 4)
    yield Check("still after", _still_from_s(footage, hero) - shot / footage.rate_hz, "s", most=3)
    yield _lies(hero)


def dead_arm(footage: Footage) -> Story:
    (hero,) = footage.characters
    elbows, hangs = {}, {}
    for side in "LR":
        upper, lower = (hero.axis(f"{part}.{side}", 2) for part in ("upper_arm", "forearm"))
        elbows[side] = _angle_deg(upper, lower)
        reach_m = hero.point(f"upper_arm.{side}") - hero.point(f"hand.{side}")
        hangs[side] = _angle_deg(reach_m, np.array([0, 0, 1]))
    late = slice(-2 * STRIDE, None)
    yield Check("left elbow works before", np.ptp(elbows["L"][:STRIDE]), "°", least=15)
    yield Check("then bends", elbows["L"][late].mean(), "°", most=15)
    yield Check("the arm is off plumb by", hangs["L"][late].mean(), "°", most=12)
    yield Check("the right by", hangs["R"][late].mean(), "°", least=15)
    yield from _walks_on(footage, hero)


def faint(footage: Footage) -> Story:
    (hero,) = footage.characters
    head_m = hero.middle("head")[:, 2]
    sags, down = ((head_m > height_m).sum() for height_m in (head_m[0] - 0.05, 0.5))
    yield Check("stands for", sags / footage.rate_hz, "s", 1, 3.6)
    yield Check("sinks over", (down - sags) / footage.rate_hz, "s", least=0.7)
    yield Check("still from", _still_from_s(footage, hero), "s", most=5.7)
    yield _lies(hero)


def stairs(footage: Footage) -> Story:
    (hero,), flight = footage.characters, footage.scenery["Stairs"]
    foot_y = flight.vertices_m[:, 1].max()
    centre_m = hero.centre_of_mass()
    trunk = np.min([_gap_m(footage, hero, body) for body in ("pelvis", "spine", "chest")], axis=0)
    on_steps = (trunk < 2 * TOUCHING_M) & (centre_m[:, 1] < foot_y)
    yield Check("trunk is on the steps for", on_steps.sum(), "frames", least=1)
    yield Check("ends past the last step by", centre_m[-1, 1] - foot_y, "m", -0.4, 2)
    yield Check("its centre at", centre_m[-1, 2], "m up", most=0.45)
    yield Check("still from", _still_from_s(footage, hero), "s", most=5.7)


def get_up(footage: Footage) -> Story:
    (hero,) = footage.characters
    head_m, speeds = hero.middle("head")[:, 2], _fastest_m_s(footage, hero)
    lying = np.flatnonzero((head_m[1:] < 0.4) & (speeds < 0.15))
    yield Check("lies for", len(lying) / footage.rate_hz, "s", least=0.3)
    rest = int(lying[0]) if len(lying) else 0
    rising = int((head_m[rest:] < 1.35).sum())
    yield Check("is up after", rising / footage.rate_hz, "s", 3, 7)
    slid_m = _slides_m(hero)[rest : rest + rising].sum()
    yield Check("moves with no grip", slid_m, "m", most=0.3)
    pace = norm(footage.velocity(hero.centre_of_mass())[-STRIDE:].mean(axis=0))
    yield Check("walks on at", pace, "m/s", 0.7, 1.3)


def deck(footage: Footage) -> Story:
    (hero,), planks = footage.characters, footage.scenery["Deck"].poses
    roll_deg = np.degrees(np.arcsin(planks[:, 0, 2]))
    yield Check("deck rolls", np.ptp(roll_deg[120:]) / 2, "° each way", 7.9, 8.1)
    yield Check(
        "repeats in 4 s within", np.abs(roll_deg[150:] - roll_deg[30:-120]).max(), "°", most=0.1
    )
    feet_m = placed(np.linalg.inv(planks), np.stack([hero.point(foot) for foot in FEET], axis=1))
    yield Check("feet shift", norm(feet_m - feet_m[0], axis=-1).max(), "m on it", most=0.05)
    gaps_m = np.abs([_gap_m(footage, hero, foot) for foot in FEET])
    yield Check("and rest on it within", 100 * gaps_m.max(), "cm", most=1)
    spine_m = hero.point("head") - hero.point("pelvis")
    yield Check("trunk leans", _angle_deg(spine_m, np.array([0, 0, 1])).max(), "°", most=7)
    yield _stays_up(hero, ground_m=0.5)


def ramp_and_kerb(footage: Footage) -> Story:
    (hero,) = footage.characters
    hips_m = hero.point("pelvis")
    level_m = hips_m[:20, 2].mean()
    on_top = np.abs(hips_m[:, 1] + 2.6).argmin()
    yield Check("rises on the ramp", hips_m[on_top, 2] - level_m, "m", 0.19, 0.33)
    yield Check("and on the kerb", hips_m[-STRIDE:, 2].mean() - level_m, "m", 0.08, 0.16)
    nearest_m = np.min([_gap_m(footage, hero, foot) for foot in FEET], axis=0)
    yield Check("the lower foot floats", 100 * np.abs(nearest_m).max(), "cm", most=3)
    yield Check("walks", hips_m[0, 1] - hips_m[-1, 1], "m", 6.5, 8)
    yield from _walks_on(footage, hero)


def hang(footage: Footage) -> Story:
    (hero,), held = footage.characters, slice(0, 59)
    hand_m, centre_m = hero.middle("hand.R"), hero.centre_of_mass()
    soles_m = np.min([_gap_m(footage, hero, foot) for foot in FEET], axis=0)
    yield Check("hand slips", 100 * norm(hand_m[held] - hand_m[0], axis=-1).max(), "cm", most=3)
    yield Check("feet dangle", soles_m[held].min(), "m up", least=0.2)
    aside_m = norm((centre_m - hand_m)[held, :2].mean(axis=0))
    yield Check("weight is under the hand within", aside_m, "m", most=0.06)
    falling = np.diff(footage.velocity(centre_m[61:67, 2])) * footage.rate_hz
    yield Check("drops at", -falling.mean(), "m/s²", 9.3, 10.3)
    yield Check("lands within", soles_m[-1], "m", most=0.02)
    yield Check("head ends at", hero.middle("head")[-1, 2], "m", least=1.45)


def wire(footage: Footage) -> Story:
    (hero,), release = footage.characters, 33
    centre_m = hero.centre_of_mass()
    speeds = footage.velocity(centre_m[:, 1])
    lowest_m = np.min([_gap_m(footage, hero, body) for body in hero.ragdoll.names], axis=0)
    yield Check("yanked to", speeds[release], "m/s", 3, 7)
    yield Check("clears the floor by", lowest_m.max(), "m", least=0.2)
    yield Check(
        "keeps", speeds[release + 4] / max(speeds[release - 2], 0.1), "of its speed", 0.9, 1.2
    )
    yield Check("thrown", centre_m[-1, 1] - centre_m[0, 1], "m", 2.5, 8)
    yield Check("still from", _still_from_s(footage, hero), "s", most=4.2)
    yield _lies(hero)


def shoulders(footage: Footage) -> Story:
    (ours, our_radii), (theirs, their_radii) = map(_upper_body, footage.characters)
    apart_m = norm(ours[:, :, None] - theirs[:, None], axis=-1)
    gaps_m = (apart_m - our_radii[:, None] - their_radii).min(axis=(1, 2))
    bump = int(gaps_m.argmin())
    yield Check("shoulders come within", 100 * gaps_m.min(), "cm", -2, 1)
    for who, character in zip(("first", "second"), footage.characters, strict=True):
        facing = character.axis("chest", 1)
        # A stride earlier, the walk had the same pose.
        turned_deg = _angle_deg(facing[STRIDE:], facing[:-STRIDE])[max(bump - STRIDE - 8, 0) : bump]
        yield Check(f"{who} is turned", turned_deg.max(initial=0), "°", least=10)
        yield from _walks_on(footage, character)


def walk_to_mark(footage: Footage) -> Story:
    (hero,) = footage.characters
    centre_m = hero.centre_of_mass()[:, :2]
    yield Check("passes the bend within", norm(centre_m - (1.6, -3.2), axis=1).min(), "m", most=0.2)
    yield Check("stops within", norm(centre_m[-1] - (3.4, -3.6)), "m of the mark", most=0.15)
    yield Check("ends at", norm(footage.velocity(centre_m)[-5:].mean(axis=0)), "m/s", most=0.1)
    yield _stays_up(hero)


def punches(footage: Footage) -> Story:
    (hero,), jab, gut = footage.characters, 14, 64
    head_m = hero.middle("head")
    yield Check("head snaps", np.ptp(head_m[jab : jab + 9, 1]), "m", least=0.06)
    yield Check("doubles over", head_m[gut, 2] - head_m[gut:, 2].min(), "m", least=0.12)
    yield Check("settles for", (len(head_m) - 76) / footage.rate_hz, "s", 1, 4)
    yield Check("ends bent by", head_m[0, 2] - head_m[-1, 2], "m", most=0.05)


def sit(footage: Footage) -> Story:
    (hero,), seated = footage.characters, slice(66, 118)
    hips_m, feet_m = hero.point("pelvis"), np.stack([hero.point(foot) for foot in FEET], axis=1)
    yield Check("sits at", hips_m[seated, 2].mean(), "m", 0.5, 0.6)
    yield Check("sways", np.ptp(hero.middle("head")[seated, 0]), "m", 0.08, 0.5)
    yield Check("hips shift", np.ptp(hips_m[seated], axis=0).max(), "m", most=0.08)
    yield Check("feet shift", norm(feet_m - feet_m[0], axis=-1).max(), "m", most=0.08)
    yield Check("head ends at", hero.middle("head")[-1, 2], "m", least=1.45)


def brace(footage: Footage) -> Story:
    (hero,), wall_y = footage.characters, footage.scenery["Wall"].vertices_m[:, 1].max()
    palms_m = np.max([_gap_m(footage, hero, f"hand.{side}") for side in "LR"], axis=0)
    touching = (palms_m < TOUCHING_M).sum() / footage.rate_hz
    yield Check("both palms are on it for", touching, "s", least=0.2)
    yield Check("head clears it by", _gap_m(footage, hero, "head").min(), "m", least=0.03)
    yield Check("hands end", hero.middle("hand.L")[-1, 1] - wall_y, "m off it", least=0.1)
    yield _stays_up(hero)


def climb(footage: Footage) -> Story:
    (hero,), flight_m = footage.characters, footage.scenery["Stairs"].vertices_m
    hips_m = hero.point("pelvis")
    yield Check("climbs", hips_m[:, 2].max() - hips_m[:20, 2].mean(), "m", 0.62, 0.74)
    yield Check("ends past the last step by", flight_m[:, 1].min() - hips_m[-1, 1], "m", least=0.5)
    yield _stays_up(hero)


def landing(footage: Footage) -> Story:
    (hero,) = footage.characters
    hips_m = hero.point("pelvis")[:, 2]
    level_m = hips_m[-STRIDE:].mean()
    yield Check("drops", hips_m[:20].mean() - level_m, "m", 0.75, 0.85)
    yield Check("its knees give", level_m - hips_m.min(), "m", 0.08, 0.5)
    pace = norm(footage.velocity(hero.centre_of_mass())[-STRIDE:].mean(axis=0))
    yield Check("walks on at", pace, "m/s", 0.7, 1.3)


def to_the_door(footage: Footage) -> Story:
    (hero,) = footage.characters
    hips_m = hero.point("pelvis")
    yield Check("is knocked back", hips_m[45, 1] - hips_m[14, 1], "m", least=0.4)
    yield Check("is off its mark by", norm(hips_m[134, :2] - (1.1, 1.7)), "m", most=0.15)
    yield Check("faces the door within", _angle_deg(hero.axis("pelvis", 1)[134], X), "°", most=20)
    yield _stays_up(hero)


def to_the_knees(footage: Footage) -> Story:
    (hero,) = footage.characters
    kneels = np.minimum(hero.point("shin.L"), hero.point("shin.R"))[:, 2] < 0.1
    upright = hero.axis("chest", 2)[:, 2] > 0.85
    yield Check("its knees land on frame", kneels.argmax() + 1, "", 71, 79)
    yield Check("kneels for", (kneels & upright).sum() / footage.rate_hz, "s", least=0.3)
    yield Check("ends face down by", -hero.axis("chest", 1)[-1, 2], "", least=0.7)
    yield _lies(hero)


STORIES: dict[str, Callable[[Footage], Story]] = {
    "01-shove": shove,
    "02-ball": ball,
    "03-shot-running": shot_running,
    "04a-dead-arm": dead_arm,
    "04b-faint": faint,
    "05-stairs": stairs,
    "06-get-up": get_up,
    "07-deck": deck,
    "08-ramp-and-kerb": ramp_and_kerb,
    "09a-hang": hang,
    "09b-wire": wire,
    "10-shoulders": shoulders,
    "11-walk-to-mark": walk_to_mark,
    "12-punches": punches,
    "13-sit": sit,
    "14-brace": brace,
    "15-climb": climb,
    "16-landing": landing,
    "17-to-the-door": to_the_door,
    "18-to-the-knees": to_the_knees,
}


def _stays_up(character: Character, ground_m: float = 0) -> Check:
    return Check("head stays", character.middle("head")[:, 2].min() - ground_m, "m up", least=1.25)


def _lies(character: Character) -> Check:
    return Check("its centre ends", character.centre_of_mass()[-1, 2], "m up", most=0.25)


def _walks_on(footage: Footage, character: Character) -> Story:
    yield _stays_up(character)
    ahead = character.axis("pelvis", 1)[:STRIDE].mean(axis=0)
    pace = footage.velocity(character.centre_of_mass())[-STRIDE:].mean(axis=0) @ ahead
    yield Check("walks on at", pace, "m/s", 0.7, 1.3)


def _angle_deg(a: Array, b: Array) -> Array:
    return np.degrees(np.arctan2(norm(np.cross(a, b), axis=-1), np.sum(a * b, axis=-1)))


def _gap_m(footage: Footage, character: Character, body: str) -> Array:
    return clearance_m(footage, *balls(character, body))


def _fastest_m_s(footage: Footage, character: Character) -> Array:
    """Of any bone's head, or of any body's middle."""
    middles_m = np.stack([character.middle(body) for body in character.ragdoll.names], axis=1)
    points_m = np.concatenate([character.bones[..., :3, 3], middles_m], axis=1)
    return norm(footage.velocity(points_m), axis=-1).max(axis=1)


def _still_from_s(footage: Footage, character: Character) -> float:
    moving = np.flatnonzero(_fastest_m_s(footage, character) > STILL_M_S)
    return (moving.max(initial=-1) + 1) / footage.rate_hz


def _slides_m(character: Character) -> Array:
    """How far it travels with no grip on each frame: the move of its slowest point on the floor."""
    centres_m, radii_m = _joined(character, character.ragdoll.names)
    touching = centres_m[1:, :, 2] - radii_m < TOUCHING_M
    moves_m = norm(np.diff(centres_m[..., :2], axis=0), axis=-1)
    afloat_m = moves_m.mean(axis=1)
    slowest_m = np.where(touching, moves_m, np.inf).min(axis=1)
    return np.where(touching.any(axis=1), slowest_m, afloat_m)


def _upper_body(character: Character) -> tuple[Array, Array]:
    return _joined(character, ("chest", "upper_arm.L", "upper_arm.R"))


def _joined(character: Character, bodies: tuple[str, ...]) -> tuple[Array, Array]:
    centres_m, radii_m = zip(*(balls(character, body) for body in bodies), strict=True)
    return np.concatenate(centres_m, axis=1), np.concatenate(radii_m)
