"""Explains each fall of a take, from where its centre of mass was over its support."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from ..directing import REGIONS, Hit
from ..gait_files import GAITS, preset_gait
from ..maths import plane
from ..shot import Hazard, Shot, Take, Trace
from ..storage.presets import hit_kinds
from .findings import Finding, literal, spoken

_CAUSE_S = 3.0
"""A stagger can last this long before it ends in a fall."""
_STEADYING_S = 0.05
"""Contacts flicker, so the support is all that pressed within this time."""
_MARGIN_M = 0.05
_WEAK = 0.7
_CARRYING = [REGIONS.index(region) for region in ("spine", "leg.L", "leg.R")]
_WAYS = ("to the right", "forward", "to the left", "backward")
_HAZARDS = {
    "drop": (
        "From {{0}} the ground is {amount} below it",
        "put scenery under its feet, or move it onto the floor",
    ),
    "field": ('The force field "{name}" pushes it with {amount} from {{0}}', "weaken the field"),
    "slip": ('It slips on "{name}" from {{0}}', 'raise the Friction of "{name}" to 1'),
    "jolt": ("The ground moves under it from {{0}}", "move that ground more gently"),
    "uneven": ("It loses its footing on uneven ground from {{0}}", "level that ground"),
    "gravity": ("Its clip does not suit a gravity of {amount}", "turn off Scene Gravity"),
}
"""Each kind's cause and remedy."""


def explain_falls(shot: Shot, take: Take) -> Iterator[Finding]:
    """A fall that the director keyed needs no explanation."""
    falls_s = take.falls_s or (() if take.fell_at_s is None else (take.fell_at_s,))
    for fall_s in falls_s:
        since_s = max([fall_s - _CAUSE_S, *(s for s in take.get_ups_s if s < fall_s)])
        if _was_directed(shot, since_s, fall_s) or _was_asked_for(shot, take, fall_s):
            continue
        hazards = (h for h in take.hazards if h.kind in _HAZARDS and since_s <= h.time_s <= fall_s)
        hazard, hit = next(hazards, None), _hit(shot, take, since_s, fall_s)
        # A collision that follows a hazard is only the body going down.
        if hazard and (hit is None or (hit[1] == "collision" and hazard.time_s < hit[0])):
            cause, remedy = _worded(hazard)
            wording = f"{cause}, and it falls on {{1}}; if it should stay up, {remedy}."
            yield Finding("scene", hazard.time_s, wording, (fall_s,))
        elif hit:
            remedies = [*(_worded(hazard)[1:] if hazard else ()), *_harder_tries(shot)]
            if hit[1] != "collision" and shot.kind.balances and shot.outcome != "stay-up":
                remedies.append("set Outcome to Stay Up")
            yield Finding(
                "hit",
                hit[0],
                f"The {hit[1]} on {{0}} knocks it over on {{1}}; if it should stay up, "
                f"{_or(['weaken the hit', *remedies])}.",
                (fall_s,),
            )
        elif take.trace:
            yield _toppling(shot, take, take.trace, fall_s)


def _worded(hazard: Hazard) -> list[str]:
    amount = {
        "drop": f"{hazard.amount:.1f} m" if hazard.amount < 100 else "nowhere",
        "field": f"{hazard.amount:.0f} N",
        "gravity": f"{hazard.amount:.3g} m/s²",
    }.get(hazard.kind)
    return [part.format(name=literal(hazard.name), amount=amount) for part in _HAZARDS[hazard.kind]]


def support_m(trace: Trace, sample: int, reach: int = 0) -> list[complex]:
    """The support polygon on a sample, from the contacts within `reach` samples of it."""
    near = slice(*np.searchsorted(trace.contact_samples, [sample - reach, sample + reach + 1]))
    return plane.hull(plane.flat(trace.contacts_m[near][trace.supporting[near]]).tolist())


def _was_directed(shot: Shot, since_s: float, fall_s: float) -> bool:
    times_s, keys = shot.clip.times_s, shot.keys
    before = (times_s >= since_s) & (times_s <= fall_s + 1 / shot.clip.rate_hz)
    asked = np.zeros(len(times_s), bool)
    if keys.strength is not None:
        asked |= keys.strength[..., _CARRYING].min(axis=-1) < _WEAK
    if keys.balance is not None:
        asked |= keys.balance < _WEAK
    for pin in shot.pins:
        asked |= pin.held.astype(bool)
    return bool(asked[before].any()) or any(_fells(hit, fall_s) for hit in shot.hits)


def _was_asked_for(shot: Shot, take: Take, fall_s: float) -> bool:
    """Whether it is the outcome of the blow before it."""
    before = [each for each in shot.disturbances if each.start_s <= fall_s]
    if not before:
        return False
    latest = max(before, key=lambda each: each.start_s)
    is_helped = any(each.kind == "collapse" and each.time_s <= fall_s for each in take.liberties)
    return is_helped or (latest.outcome.kind if latest.outcome else shot.outcome) == "fall"


def _fells(hit: Hit, fall_s: float) -> bool:
    """Whether a fall at this time is what its kind is for."""
    collapse = hit_kinds()[hit.kind]["behaviours"].get("collapse")
    return collapse is not None and 0 <= fall_s - hit.start_s <= collapse[1] + _CAUSE_S


def _hit(shot: Shot, take: Take, since_s: float, fall_s: float) -> tuple[float, str] | None:
    """The last hit or the hardest push that led up to a fall, or else the first collision."""
    hits = [(hit.start_s, hit.kind) for hit in shot.hits if since_s <= hit.start_s <= fall_s]
    if hits:
        start_s, kind = max(hits)
        return start_s, f'"{kind}" hit'
    pushes = [
        (math.hypot(*push.force_n) * push.duration_s, push.start_s, push.body)
        for push in shot.pushes
        if any(push.force_n) and since_s - push.duration_s <= push.start_s <= fall_s
    ]
    if pushes:
        impulse_ns, start_s, body = max(pushes)
        return start_s, f"push of {impulse_ns:.0f} N·s to the {spoken(body)}"
    return min(((s, "collision") for s in take.hits_s if since_s <= s <= fall_s), default=None)


def _toppling(shot: Shot, take: Take, trace: Trace, fall_s: float) -> Finding:
    rate_hz, com_m = shot.clip.rate_hz, plane.flat(trace.com_m)
    fall, reach = min(round(fall_s * rate_hz), len(com_m) - 1), round(_STEADYING_S * rate_hz)
    left, outside_m = fall, 0j
    for sample in range(fall, max(fall - round(_CAUSE_S * rate_hz), 0) - 1, -1):
        if outline := support_m(trace, sample, reach):
            gap_m = com_m[sample] - plane.nearest_in_hull(com_m[sample], outline)
            if abs(gap_m) < _MARGIN_M * shot.ragdoll.size:
                break
            outside_m = max(outside_m, gap_m, key=abs)
        left = sample

    aids = _balance_aids(shot, take)
    if outside_m:
        right = complex(*take.clip.rotations[left, 0, :2, 0])
        way = _WAYS[round(cmath.phase(outside_m * right.conjugate()) / (math.pi / 2)) % 4]
        wording = (
            f"It topples {way}: its centre of mass is outside the support from {{0}}, by up to "
            f"{abs(outside_m) * 100:.0f} cm, and it falls on {{1}}; {_or(aids)}."
        )
        return Finding("toppling", left / rate_hz, wording, (fall_s,))
    if left < fall:
        wording = "Nothing supports it from {0}, and it falls on {1}; check the floor and scenery."
        return Finding("toppling", left / rate_hz, wording, (fall_s,))
    remedies = ["raise Stiffness"] if shot.kind.copies_clip and not shot.kind.balances else []
    remedy = _or([*remedies, *aids])
    wording = f"It collapses over its feet on {{0}}: the legs do not hold the pose; {remedy}."
    return Finding("sagging", fall_s, wording)


def _balance_aids(shot: Shot, take: Take) -> list[str]:
    if not shot.kind.plays_clip:
        return _walking_aids(shot)
    if not shot.kind.takes_assist:
        return _harder_tries(shot)
    keyed = shot.keys.assist is not None and shot.keys.assist.min() < 1
    more = "raise Assist to 1" if shot.assist < 1 else "raise Assist" + " or its keys" * keyed
    # More of it only helps a take that used all that it had.
    lacking = shot.assist < 1 or keyed or take.assist.peak > 0.95 * shot.assist
    return [*[more] * bool(lacking), *(_harder_tries(shot) or ["check Foot Contacts"])]


def _walking_aids(shot: Shot) -> list[str]:
    aids = ["lower the speed"]
    if walk := shot.walk:
        if walk.path_m is not None or walk.heading_rad is not None:
            aids.append("widen the turn")
        if walk.blind:
            aids.append("turn on Watch Its Step")
        if walk.gait not in map(preset_gait, GAITS):
            aids.insert(0, "undo the last edits of the gait")
    return aids if len(aids) > 1 else [*aids, "try another gait"]


def _harder_tries(shot: Shot) -> list[str]:
    if not shot.kind.searchable:
        return [shot.kind.remedy_for_falls]
    return ["set Effort to Final"] if shot.effort == "draft" else []


def _or(remedies: list[str]) -> str:
    return ", or ".join(remedies)
