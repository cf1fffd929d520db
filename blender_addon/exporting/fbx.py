"""Writes a scene as FBX, and adds what Blender leaves out: custom curves, and several clips."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import count
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from .film import Cut
from .scene import Conventions, ExportScene

_TICKS_PER_S = 46_186_158_000
_LINEAR = 1 << 2
_TYPES = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64",
    "F": "float32", "D": "float64", "R": "bytes", "S": "string", "b": "bool_array",
    "c": "byte_array", "i": "int32_array", "l": "int64_array", "f": "float32_array",
    "d": "float64_array",
}  # fmt: skip
"""The encoder's name for each of FBX's type codes."""


def conventions(metres_per_unit: float) -> Conventions:
    y_up = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    return Conventions(metres_per_unit, y_up)


def write_fbx(stage: ExportScene, cuts: Sequence[Cut], path: Path) -> None:
    stage.scene.unit_settings.scale_length = stage.conventions.metres_per_unit
    stage.show_rest()  # The current pose becomes the file's rest.
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        apply_scale_options="FBX_SCALE_ALL",  # The file states its unit, and no node is scaled.
        add_leaf_bones=False,
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )
    if not stage.curves and len(cuts) == 1:
        return
    from io_scene_fbx import encode_bin, parse_fbx

    def encoded(parsed: Any) -> Any:
        written = encode_bin.FBXElem(parsed.id)
        for code, value in zip(parsed.props_type, parsed.props, strict=True):
            getattr(written, f"add_{_TYPES[chr(code)]}")(value)
        written.elems += map(encoded, parsed.elems)
        return written

    root, version = parse_fbx.parse(str(path))
    rate_hz = stage.scene.render.fps / stage.scene.render.fps_base
    _add_curves(root, stage.curves, rate_hz)
    if len(cuts) > 1:
        _cut(root, cuts, rate_hz)
    encode_bin.write(str(path), encoded(root), version)


def _add_curves(root: Any, curves: dict[tuple[str, str], Array], rate_hz: float) -> None:
    """Each becomes an animated user property of its node, as Maya writes an extra attribute."""

    def element(name: bytes, types: str, *values: Any, children: Any = ()) -> Any:
        return type(root)(name, list(values), types.encode(), list(children))

    def number(name: bytes, flags: bytes, value: float) -> Any:
        return element(b"P", "SSSSD", name, b"Number", b"", flags, value)

    objects, links = _child(root, b"Objects"), _child(root, b"Connections")
    models = {e.props[1].partition(b"\0")[0]: e for e in objects.elems if e.id == b"Model"}
    layer, used = _child(objects, b"AnimationLayer").props[0], {e.props[0] for e in objects.elems}
    ids = (each for each in count(1) if each not in used)
    for (node, label), values in curves.items():
        model, name, first = models[node.encode()], label.encode(), float(values[0])
        channel, node_id, curve_id = b"d|" + name, next(ids), next(ids)
        ticks = (np.arange(len(values)) / rate_hz * _TICKS_PER_S).astype(np.int64)
        keys = (
            element(b"Default", "D", first),
            element(b"KeyVer", "I", 4008),
            element(b"KeyTime", "l", ticks),
            element(b"KeyValueFloat", "f", values.astype(np.float32)),
            element(b"KeyAttrFlags", "i", [_LINEAR]),
            element(b"KeyAttrDataFloat", "f", [0.0] * 4),
            element(b"KeyAttrRefCount", "i", [len(values)]),
        )
        channels = [element(b"Properties70", "", children=[number(channel, b"A", first)])]
        _child(model, b"Properties70").elems.append(number(name, b"A+U", first))
        for kind, identity, title, children in (
            (b"AnimationCurveNode", node_id, name + b"\0\1AnimCurveNode", channels),
            (b"AnimationCurve", curve_id, b"\0\1AnimCurve", keys),
        ):
            objects.elems.append(element(kind, "LSS", identity, title, b"", children=children))
            _count_one_more(_child(root, b"Definitions"), kind)
        links.elems.append(element(b"C", "SLL", b"OO", node_id, layer))
        links.elems.append(element(b"C", "SLLS", b"OP", node_id, model.props[0], name))
        links.elems.append(element(b"C", "SLLS", b"OP", curve_id, node_id, channel))


def _cut(root: Any, cuts: Sequence[Cut], rate_hz: float) -> None:
    """Replaces the one stack of curves by a copy for each clip, with its own stretch of keys."""
    objects, links, takes = (_child(root, n) for n in (b"Objects", b"Connections", b"Takes"))
    whole = {each.props[0]: each for each in objects.elems if each.id.startswith(b"Animation")}
    wiring, take = [each for each in links.elems if each.props[1] in whole], _child(takes, b"Take")
    used = {each.props[0] for each in objects.elems}
    ids = (each for each in count(1) if each not in used)
    objects.elems[:] = (each for each in objects.elems if each.props[0] not in whole)
    links.elems[:] = (each for each in links.elems if each.props[1] not in whole)
    takes.elems.remove(take)
    for number, (label, samples) in enumerate(cuts):
        name, new_ids = label.encode(), {old: next(ids) for old in whole}
        ticks = (np.arange(len(samples)) / rate_hz * _TICKS_PER_S).astype(np.int64)
        for old_id, original in whole.items():
            objects.elems.append(copy := deepcopy(original))
            copy.props[0] = new_ids[old_id]
            if copy.id == b"AnimationCurve":
                values = _child(copy, b"KeyValueFloat").props
                values[0] = np.float32(values[0]).take(samples, mode="clip")
                _child(copy, b"KeyTime").props[0] = ticks
                _child(copy, b"KeyAttrRefCount").props[0] = [len(ticks)]
            elif copy.id != b"AnimationCurveNode":
                copy.props[1] = name + b"\0\1" + copy.props[1].partition(b"\0\1")[2]
            for setting in (
                _child(copy, b"Properties70").elems if copy.id == b"AnimationStack" else ()
            ):
                if setting.props[0].endswith(b"Stop"):
                    setting.props[-1] = int(ticks[-1])
            if number:
                _count_one_more(_child(root, b"Definitions"), copy.id)
        for link in map(deepcopy, wiring):
            link.props[1:3] = (new_ids.get(end, end) for end in link.props[1:3])
            links.elems.append(link)
        takes.elems.append(listed := deepcopy(take))
        listed.props[0], _child(listed, b"FileName").props[0] = name, name + b".tak"
        for span in (b"LocalTime", b"ReferenceTime"):
            _child(listed, span).props[1] = int(ticks[-1])


def _child(parent: Any, name: bytes) -> Any:
    return next(each for each in parent.elems if each.id == name)


def _count_one_more(definitions: Any, kind: bytes) -> None:
    for counted in (definitions, *(each for each in definitions.elems if each.props == [kind])):
        _child(counted, b"Count").props[0] += 1
