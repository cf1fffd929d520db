"""Explains each fall of a take, from where its centre of mass was over its support."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from ..directing import REGIONS, Hit
from ..gait_files import GAITS, preset_gait
from ..maths import plane
from ..shot import Hazard, MuscleStyle, Shot, Take, Trace
from ..storage.presets import hit_kinds
from .findings import Finding, Remedy, literal, spoken

_CAUSE_S = 3.0
"""A stagger can last this long before it ends in a fall."""
_STEADYING_S = 0.05
"""Contacts flicker, so the support is all that pressed within this time."""
_MARGIN_M = 0.05
_WEAK = 0.7
_CARRYING = [REGIONS.index(region) for region in ("spine", "leg.L", "leg.R")]
_TRACKER = "use the Tracker controller, which keeps its balance"
_WAYS = ("to the right", "forward", "to the left", "backward")
_HAZARDS = {
    "drop": (
        "From {{0}} the ground is {amount} below it",
        "put scenery under its feet, or move it onto the floor",
        "platform",
    ),
    "field": (
        'The force field "{name}" pushes it with {amount} from {{0}}',
        "weaken the field",
        "weaken_field",
    ),
    "slip": ('It slips on "{name}" from {{0}}', 'raise the Friction of "{name}" to 1', "friction"),
    "jolt": ("The ground moves under it from {{0}}", "move that ground more gently", ""),
    "uneven": ("It loses its footing on uneven ground from {{0}}", "level that ground", ""),
    "gravity": (
        "Its clip does not suit a gravity of {amount}",
        "turn off Scene Gravity",
        "earths_gravity",
    ),
}
"""Each kind's cause, its advice, and the kind of `Remedy` that applies that, if one does."""

Advice = dict[str, Remedy | None]
"""Things to try, in words, each with its remedy if a program can apply it."""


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
            cause, advice = _worded(hazard)
            advice |= {} if any(advice.values()) else _harder_tries(shot, was_hit=False)
            wording = f"{cause}, and it falls on {{1}}; if it should stay up"
            yield _advising("scene", hazard.time_s, f"{wording}, ", advice, fall_s)
        elif hit:
            is_dealt = hit[1] != "collision"
            advice = {"weaken the hit": Remedy("weaken_hit") if is_dealt else None}
            advice |= (_worded(hazard)[1] if hazard else {}) | _harder_tries(shot, is_dealt)
            if is_dealt and shot.kind.balances and (shot.outcome != "stay-up" or shot.live_s):
                advice["set Outcome to Stay Up"] = Remedy("stay_up")
            wording = f"The {hit[1]} on {{0}} knocks it over on {{1}}; if it should stay up, "
            yield _advising("hit", hit[0], wording, advice, fall_s)
        elif take.trace:
            yield _toppling(shot, take, take.trace, fall_s)


def _advising(kind: str, time_s: float, opening: str, advice: Advice, *also_s: float) -> Finding:
    remedies = tuple(filter(None, advice.values()))
    return Finding(kind, time_s, f"{opening}{', or '.join(advice)}.", also_s, remedies)


def _worded(hazard: Hazard) -> tuple[str, Advice]:
    amount = {
        "drop": f"{hazard.amount:.1f} m" if hazard.amount < 100 else "nowhere",
        "field": f"{hazard.amount:.0f} N",
        "gravity": f"{hazard.amount:.3g} m/s²",
    }.get(hazard.kind)
    name = literal(hazard.name)
    cause, words, kind = (part.format(name=name, amount=amount) for part in _HAZARDS[hazard.kind])
    return cause, {words: Remedy(kind, name=hazard.name) if kind else None}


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
            f"{abs(outside_m) * 100:.0f} cm, and it falls on {{1}}; "
        )
        return _advising("toppling", left / rate_hz, wording, aids, fall_s)
    if left < fall:
        wording = "Nothing supports it from {0}, and it falls on {1}; "
        advice: Advice = {"check the floor and scenery": Remedy("platform")}
        return _advising("toppling", left / rate_hz, wording, advice, fall_s)
    if shot.kind.copies_clip and not shot.kind.balances:
        aids = {"raise Stiffness": stiffer(shot), **aids}
    wording = "It collapses over its feet on {0}: the legs do not hold the pose; "
    return _advising("sagging", fall_s, wording, aids)


def stiffer(shot: Shot) -> Remedy:
    return Remedy("stiffness", (max(MuscleStyle.stiffness, 2 * shot.muscles.stiffness),))


def _balance_aids(shot: Shot, take: Take) -> Advice:
    if not shot.kind.plays_clip:
        return _walking_aids(shot)
    if not shot.kind.takes_assist:
        return _harder_tries(shot, was_hit=False)
    keyed = shot.keys.assist is not None and shot.keys.assist.min() < 1
    words = "raise Assist to 1" if shot.assist < 1 else "raise Assist" + " or its keys" * keyed
    # More of it only helps a take that used all that it had.
    lacking = shot.assist < 1 or keyed or take.assist.peak > 0.95 * shot.assist
    more: Advice = {words: Remedy("assist", (1.0 if shot.assist < 1 else 2 * shot.assist,))}
    tries = _harder_tries(shot, was_hit=False) or {"check Foot Contacts": None}
    return (more if lacking else {}) | tries


def _walking_aids(shot: Shot) -> Advice:
    aids: Advice = {"lower the speed": Remedy("slower")}
    if walk := shot.walk:
        if walk.path_m is not None or walk.heading_rad is not None:
            aids["widen the turn"] = None
        if walk.blind:
            aids["turn on Watch Its Step"] = Remedy("watch_step")
        if walk.gait not in map(preset_gait, GAITS):
            aids = {"undo the last edits of the gait": None, **aids}
    return aids if len(aids) > 1 else aids | {"try another gait": None}


def _harder_tries(shot: Shot, was_hit: bool) -> Advice:
    kind = shot.kind
    if kind.searchable:
        may_search = shot.effort == "draft" and shot.live_s is None
        return {"set Effort to Final": Remedy("final")} if may_search else {}
    if kind.plays_clip:
        tracking: Advice = {_TRACKER: Remedy("tracker")}
        return (
            {"train the policy for longer on this clip": None, **tracking}
            if kind.runs_policy
            else tracking
        )
    if was_hit:
        return {"move it to another moment of the step": Remedy("later")}
    return {"lower the speed": Remedy("slower")}
