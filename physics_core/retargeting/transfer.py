"""Turns each bone of one rig as its match on another turns."""

from collections.abc import Iterator

import numpy as np

from ..capture.scale import leg_length
from ..errors import require
from ..maths import rotations as rot
from ..maths.plane import flat
from ..maths.rotations import UP, Array
from ..skeleton import SIDES, Clip, is_humanoid
from .anatomy import Anatomy, Performer
from .contacts import keep_feet, keep_hands
from .fingers import paired, phalanx_axes
from .marionette import Marionette

_FIRST_S, _ANKLE_M = 0.7, 0.05
_SAME = 0.01
"""Two rests are one if they differ by less: as a share of a leg, and in radians."""
_TEMPERED, _LYING_RAD = 0.9, 1.1
"""Proportions within this ratio count as alike. A tilt of about this much is kept in full."""
_AXIAL_CHAINS = ("pelvis", "chest"), ("chest", "head")


def retarget(actor: Performer, character: Performer) -> tuple[Clip, list[int]]:
    """The actor's clip on all the character's bones, and those of them that it moves.

    It starts where the character stands, facing as that does.
    """
    if copied := _on_the_same_rig(actor, character):
        return copied
    kinds = ["humanoid" if is_humanoid(each.roles) else "creature" for each in (actor, character)]
    require(
        kinds[0] == kinds[1],
        "The motion is a {}'s and the character is a {}, so their limbs do not match; "
        "use a {}'s motion.".format(*kinds, kinds[1]),
    )
    require(
        kinds[0] == "humanoid",
        "The motion is for another creature's skeleton; use one that was made on this rig.",
    )
    source, target = Anatomy(actor), Anatomy(character)
    clip = _brought_home(actor.clip, source, target)
    puppet = Marionette(character.skeleton, character.roles, target.neutral, clip)
    for bone, turns in _turns(source, target, clip):
        puppet.turns[bone] = turns @ target.axes[bone].T
    _temper(puppet, source, target, clip)
    keep_feet(puppet, source, target, clip)
    keep_hands(puppet, source, target, clip)
    return puppet.posed(), sorted(puppet.turns)


def _on_the_same_rig(actor: Performer, character: Performer) -> tuple[Clip, list[int]] | None:
    """The clip itself, helpers and face and all, if the two have the same bones at rest."""
    named = {name.rpartition(":")[2]: bone for bone, name in enumerate(actor.skeleton.names)}
    names = (name.rpartition(":")[2] for name in character.skeleton.names)
    pairs = {bone: named[name] for bone, name in enumerate(names) if name in named}
    if not pairs.keys() >= set(character.roles.values()):
        return None
    pelvis, bones = character.roles["pelvis"], list(character.roles.values())
    turn = character.rest.rotations[0, pelvis] @ actor.rest.rotations[0, pairs[pelvis]].T
    shift_m = (
        character.rest.positions_m[0, pelvis] - turn @ actor.rest.positions_m[0, pairs[pelvis]]
    )
    rest, clip = (each.turned(turn).shifted(shift_m) for each in (actor.rest, actor.clip))
    matches, leg_m = [pairs[bone] for bone in bones], leg_length(character.rest, character.roles)
    gaps_m = rest.positions_m[0, matches] - character.rest.positions_m[0, bones]
    twists = rest.rotations[0, matches] - character.rest.rotations[0, bones]
    if max(np.abs(gaps_m).max() / leg_m, np.abs(twists).max()) > _SAME:
        return None
    columns = [pairs.get(bone, 0) for bone in range(len(character.skeleton.names))]
    return Clip(clip.rate_hz, clip.rotations[:, columns], clip.positions_m[:, columns]), list(pairs)


def _brought_home(clip: Clip, source: Anatomy, target: Anatomy) -> Clip:
    """Turned, and moved so that scaling it about the origin puts it on the character's spot."""
    heading_rad, other_rad = (
        np.angle(
            flat(
                each.turned(pose, each.roles["pelvis"])[: round(_FIRST_S * pose.rate_hz), :, 0]
            ).mean()
        )
        for each, pose in ((target, target.home), (source, clip))
    )
    # Hips sway, so a heading that is nearly square to the axes is meant to be.
    quarters = float(heading_rad - other_rad) / (np.pi / 2)
    quarters = round(quarters) if abs(quarters - round(quarters)) < 0.2 else quarters
    clip = clip.turned(rot.from_vector(quarters * np.pi / 2 * UP))
    spot_m, start_m = (
        np.append(
            each.hips_m(pose)[0, :2], np.percentile(each.pads_m(pose)[..., 2].min((1, 2)), 10)
        )
        for each, pose in ((target, target.home), (source, clip))
    )
    return clip.shifted(spot_m * source.size / target.size - start_m)


def _turns(source: Anatomy, target: Anatomy, clip: Clip) -> Iterator[tuple[int, Array]]:
    """Each bone of the target that moves, with its world_from_body."""
    for role in target.roles.keys() & source.roles.keys():
        yield target.roles[role], source.turned(clip, source.roles[role])
    for ends in _AXIAL_CHAINS:
        yield from _along(source, target, clip, ends)
    for side in SIDES:
        collar, own = (each.between("chest", f"upper_arm.{side}") for each in (source, target))
        if mine := [bone for bone in own if bone not in target.between("chest", "head")]:
            theirs = [bone for bone in collar if bone not in source.between("chest", "head")]
            yield mine[0], source.turned(clip, [source.roles["chest"], *theirs][-1])
        toe, own_toe = source.toes[side], target.toes[side]
        if toe is not None and own_toe is not None:
            yield own_toe, source.turned(clip, toe)
        for digits in paired(target.digits[side], source.digits[side]):
            yield from _phalanges(source, target, clip, f"hand.{side}", digits)


def _temper(puppet: Marionette, source: Anatomy, target: Anatomy, clip: Clip) -> None:
    """A long trunk on short legs leans less, and a high ankle rolls less, to move as far."""
    scale, roles = target.size / source.size, target.roles
    legs = {b for side in SIDES for b in target.with_descendants(roles[f"thigh.{side}"])}
    trunk = [bone for bone in puppet.turns if bone not in legs]
    spine = rot.unit(clip.positions_m[:, source.roles["head"]] - source.hips_m(clip))
    tilts = [(trunk, spine, source.trunk_m / target.trunk_m)]
    for foot in ("foot.L", "foot.R"):
        sole = source.turned(clip, source.roles[foot])[..., 2]
        bones = [bone for bone in target.with_descendants(roles[foot]) if bone in puppet.turns]
        ankle_m = max(source.ankle_height_m, _ANKLE_M * source.size)
        tilts.append((bones, sole, ankle_m / target.ankle_height_m))
    for bones, up, ratio in tilts:
        tilt_rad = rot.to_vector(rot.between(UP, up))
        share = max(_TEMPERED - scale * ratio, 0) * np.exp(
            -((rot.length(tilt_rad) / _LYING_RAD) ** 2)
        )
        for bone in bones:
            puppet.turns[bone] = rot.from_vector(-share[:, None] * tilt_rad) @ puppet.turns[bone]


def _along(
    source: Anatomy, target: Anatomy, clip: Clip, ends: tuple[str, str]
) -> Iterator[tuple[int, Array]]:
    """A spine or a neck of any number of bones bends as the other does at the same height."""
    (knots, places), (bones, own_places) = (_stations(each, ends) for each in (source, target))
    turns = np.stack([source.turned(clip, bone) for bone in knots])
    for bone, place in zip(bones[1:-1], own_places[1:-1], strict=True):
        at = np.interp(place, places, np.arange(len(knots)))
        shares = np.maximum(1 - np.abs(np.arange(len(knots)) - at), 0)
        yield bone, rot.nearest(np.tensordot(shares, turns, 1))


def _stations(figure: Anatomy, ends: tuple[str, str]) -> tuple[list[int], Array]:
    """The chain with its ends, and how far along it the middle of each bone is, from 0 to 1."""
    bones = [figure.roles[ends[0]], *figure.between(*ends), figure.roles[ends[1]]]
    along_m = rot.length(np.diff(figure.neutral.positions_m[0, bones], axis=0)).cumsum()
    return bones, np.array([0, *(along_m[1:] + along_m[:-1]) / (2 * along_m[-1] + 1e-9), 1])


def _phalanges(
    source: Anatomy, target: Anatomy, clip: Clip, hand: str, digits: tuple[list[int], list[int]]
) -> Iterator[tuple[int, Array]]:
    own, other = (
        zip(
            digit,
            phalanx_axes(each.neutral, each.roles[hand], each.axes[each.roles[hand]], digit),
            strict=False,
        )
        for each, digit in zip((target, source), digits, strict=True)
    )
    for (bone, axes), (match, its_axes) in zip(own, other, strict=False):
        target.axes[bone] = axes
        yield bone, clip.rotations[:, match] @ its_axes
