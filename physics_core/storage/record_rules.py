"""What the values in a saved shot or take must satisfy, beyond their annotated types."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..declaring import declared
from ..directing import MOST_STRENGTH, REGIONS
from ..files import schema
from ..files.schema import Check, expect, inside
from ..maths.rotations import Array
from ..policy import POLICY_FORMAT
from ..policy_spaces import ACTION, OBSERVATION
from ..scenery import FIELD_KINDS
from ..shot import MuscleStyle, Shot
from ..walk import GaitState, GaitStyle

_MOST_LINKS = 126
"""PyBullet holds 128, and two are toes."""

Fields = Mapping[str, Any]


def _array(*shape: int | None, least: float = -math.inf, most: float = math.inf) -> Check:
    """Finite numbers in this shape, where None is any length."""
    wanted = ", ".join("any" if size is None else str(size) for size in shape)

    def check(value: Array, key: str) -> None:
        fits = value.ndim == len(shape) and all(
            size in (None, found) for size, found in zip(shape, value.shape, strict=True)
        )
        expect(fits, key, f"has the shape {value.shape}, not ({wanted})")
        within = not value.size or (least <= value.min() and value.max() <= most)
        expect(within, key, f"has a value outside {least:g} to {most:g}")

    return check


def _settings(record: type) -> dict[str, Check]:
    return {
        name: schema.one_of(*s.options) if s.options else schema.number(s.least, s.most)
        for name, s in declared(record).items()
        if s.kind is not bool
    }


_FROM_ZERO = schema.number(0)
_SHARE = schema.number(0, 1)
_POINTS = _array(None, 3)
_SHARES = _array(None, least=0, most=1)

FIELD_CHECKS: dict[str, dict[str, Check]] = {
    "Capsule": {"radius_m": schema.positive},
    "Body": {
        "mass_kg": schema.positive,
        "inertia_kg_m2": schema.items(schema.positive),
        "shapes": schema.items(schema.anything, 1),
        "max_torque_nm": _FROM_ZERO,
        "toes_m": _FROM_ZERO,
        "region": schema.one_of(*REGIONS),
        "strength": schema.number(0, MOST_STRENGTH),
    },
    "RagdollSpec": {
        "bodies": schema.items(schema.anything, 1, _MOST_LINKS),
        "stated_leg_m": schema.positive,
    },
    "Clip": {
        "rate_hz": schema.positive,
        "rotations": _array(None, None, 3, 3, least=-1.001, most=1.001),
        "positions_m": _array(None, None, 3),
    },
    "Motion": {"rotations": _array(None, 3, 3, least=-1.001, most=1.001), "positions_m": _POINTS},
    "MuscleStyle": _settings(MuscleStyle),
    "Push": {"start_s": _FROM_ZERO, "duration_s": schema.positive},
    "ContactOverride": {"foot": schema.one_of("foot.L", "foot.R")},
    "Keys": {
        "strength": _array(None, len(REGIONS), least=0, most=MOST_STRENGTH),
        "assist": _SHARES,
        "balance": _SHARES,
    },
    "Pin": {"held": _SHARES},
    "Collider": {
        "vertices_m": _POINTS,
        "triangles": _POINTS,
        "friction": _SHARE,
        "bounce": _SHARE,
    },
    "Prop": {"vertices_m": _POINTS, "friction": _SHARE, "bounce": _SHARE},
    "Field": {"kind": schema.one_of(*FIELD_KINDS), "strength_n": _array(None)},
    "GaitState": _settings(GaitState),
    "GaitStyle": _settings(GaitStyle),
    "Walk": {"speed_m_s": _array(None, least=0), "heading_rad": _array(None), "path_m": _POINTS},
    "Shot": {**_settings(Shot), "animated": schema.items(schema.one_of(*REGIONS))},
    "Layer": {"weights": _array(None, None), "biases": _array(None)},
    "Policy": {
        "format": schema.one_of(POLICY_FORMAT),
        "layers": schema.items(schema.anything, 1),
        "poses_m": _array(None, None, 3),
        **dict.fromkeys(("samples", "seconds"), _FROM_ZERO),
    },
    "AssistUse": dict.fromkeys(("mean", "peak", "mean_torque_nm", "peak_torque_nm"), _FROM_ZERO),
    "Trace": {
        **dict.fromkeys(("com_m", "assist_n", "contacts_m"), _POINTS),
        "contact_samples": _array(None),
        "supporting": _SHARES,
    },
    "Take": {
        "pose_error_m": _FROM_ZERO,
        "cpu_s": _FROM_ZERO,
        "planted": _array(None, 2, least=0, most=1),
        "source_times_s": _array(None),
        "toes_rad": _array(None, 2),
    },
}
"""By class and field, for values that are not None."""


def _lengths(values: Array | None, key: str, *allowed: int) -> None:
    if values is not None:
        wanted = " or ".join(map(str, dict.fromkeys(allowed)))
        expect(len(values) in allowed, key, f"has {len(values)} rows, not {wanted}")


def _indices(values: Array, key: str, count: int) -> None:
    expect(not values.size or values.dtype.kind in "iu", key, "holds no whole numbers")
    expect(((values >= 0) & (values < count)).all(), key, f"has an index outside 0 to {count - 1}")


def _poses(fields: Fields, key: str) -> None:
    turns, places = fields["rotations"].shape[:-2], fields["positions_m"].shape[:-1]
    expect(all(turns), inside(key, "rotations"), "is empty")
    expect(turns == places, inside(key, "positions_m"), f'has {places} poses, "rotations" {turns}')


def _ragdoll(fields: Fields, key: str) -> None:
    names: list[str] = []
    branch = [-1]
    for index, body in enumerate(fields["bodies"]):
        at = inside(key, f"bodies[{index}]")
        expect(body.name not in names, f"{at}.name", "repeats an earlier body's")
        in_order = body.parent in (branch[1:] or branch)
        expect(in_order, f"{at}.parent", f"is {body.parent}, which breaks the depth-first order")
        ends = zip(body.lower_rad, body.upper_rad, strict=True)
        expect(all(low <= high for low, high in ends), f"{at}.lower_rad", "is above the upper")
        names.append(body.name)
        branch[branch.index(body.parent) + 1 :] = [index]


def _collider(fields: Fields, key: str) -> None:
    _indices(fields["triangles"], inside(key, "triangles"), len(fields["vertices_m"]))


def _shot(fields: Fields, key: str) -> None:
    names, samples = fields["ragdoll"].names, len(fields["clip"].positions_m)
    get_ups = {f"get_ups[{i}]": clip for i, clip in enumerate(fields.get("get_ups", ()))}
    for name, clip in {"clip": fields["clip"], **get_ups}.items():
        count = clip.positions_m.shape[1]
        expect(count == len(names), inside(key, name), f"has {count} bodies, not {len(names)}")
    for kind in ("pushes", "pins"):
        for i, cue in enumerate(fields.get(kind, ())):
            schema.one_of(*names)(cue.body, inside(key, f"{kind}[{i}].body"))
    for i, pin in enumerate(fields.get("pins", ())):
        _lengths(pin.held, inside(key, f"pins[{i}].held"), 1, samples)
    for name, values in vars(fields["keys"]).items() if "keys" in fields else ():
        _lengths(values, inside(key, f"keys.{name}"), 1, samples)
    for name in ("speed_m_s", "heading_rad") if fields.get("walk") else ():
        _lengths(getattr(fields["walk"], name), inside(key, f"walk.{name}"), 1, samples)
    if not key:
        _pin_targets(fields)


def _pin_targets(lead: Fields) -> None:
    """Every character's pins point into the first one's scene."""
    cast = {"": lead} | {f"others[{i}]": vars(s) for i, s in enumerate(lead.get("others", ()))}
    ragdolls = [fields["ragdoll"] for fields in cast.values()]
    props = len(lead["scenery"].props) if "scenery" in lead else 0
    for key, fields in cast.items():
        for i, pin in enumerate(fields.get("pins", ())):
            at = inside(key, f"pins[{i}]")
            if pin.to_prop is not None:
                schema.whole(0, props - 1)(pin.to_prop, f"{at}.to_prop")
            if pin.to_character is not None:
                character, body = pin.to_character
                schema.whole(0, len(cast) - 1)(character, f"{at}.to_character[0]")
                schema.one_of(*ragdolls[character].names)(body, f"{at}.to_character[1]")


def _policy(fields: Fields, key: str) -> None:
    inputs = OBSERVATION.size
    for i, layer in enumerate(fields["layers"]):
        _lengths(layer.weights, inside(key, f"layers[{i}].weights"), inputs)
        inputs = layer.weights.shape[1]
        _lengths(layer.biases, inside(key, f"layers[{i}].biases"), inputs)
    expect(
        inputs == ACTION.size, inside(key, "layers"), f"gives {inputs} actions, not {ACTION.size}"
    )
    poses, bodies = fields["poses_m"].shape[:2]
    fits = poses > 0 and bodies == len(fields["ragdoll"].bodies)
    expect(fits, inside(key, "poses_m"), "does not hold poses of the ragdoll")


def _trace(fields: Fields, key: str) -> None:
    samples, contacts = len(fields["com_m"]), len(fields["contacts_m"])
    _lengths(fields["assist_n"], inside(key, "assist_n"), samples)
    for name in ("contact_samples", "supporting"):
        _lengths(fields[name], inside(key, name), contacts)
    _indices(fields["contact_samples"], inside(key, "contact_samples"), samples)


def _take(fields: Fields, key: str) -> None:
    samples = len(fields["clip"].positions_m)
    for name in ("planted", "source_times_s", "toes_rad"):
        _lengths(fields.get(name), inside(key, name), samples)
    for i, prop in enumerate(fields.get("props", ())):
        _lengths(prop.positions_m, inside(key, f"props[{i}].positions_m"), 1, samples)
    if (trace := fields.get("trace")) is not None:
        _lengths(trace.com_m, inside(key, "trace.com_m"), samples)


RECORD_CHECKS: dict[str, Callable[[Fields, str], None]] = {
    "Clip": _poses,
    "Motion": _poses,
    "RagdollSpec": _ragdoll,
    "Collider": _collider,
    "Shot": _shot,
    "Policy": _policy,
    "Trace": _trace,
    "Take": _take,
}
"""By class: how its fields must agree, once each is sound."""


def check_array(value: Array, key: str) -> None:
    expect(value.dtype.kind in "biuf", key, f"holds {value.dtype}, not numbers")
    expect(np.isfinite(value).all(), key, "has a value that is not a number")
