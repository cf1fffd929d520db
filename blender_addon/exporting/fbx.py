"""Writes a scene as FBX, and adds the curves of custom properties, which Blender leaves out."""

from itertools import count
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from .scene import Conventions, ExportScene

CONVENTIONS = Conventions(
    metres_per_unit=0.01,  # FBX's own. With any other, importers put a scale on the root.
    world_from_top=np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]),
)
_TICKS_PER_S = 46_186_158_000
_LINEAR = 1 << 2
_TYPES = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64",
    "F": "float32", "D": "float64", "R": "bytes", "S": "string", "b": "bool_array",
    "c": "byte_array", "i": "int32_array", "l": "int64_array", "f": "float32_array",
    "d": "float64_array",
}  # fmt: skip
"""The encoder's name for each of FBX's type codes."""


def write_fbx(stage: ExportScene, path: Path) -> None:
    stage.scene.unit_settings.scale_length = CONVENTIONS.metres_per_unit
    stage.show_rest()  # The current pose becomes the file's rest.
    bpy.ops.export_scene.fbx(
        filepath=str(path),
        add_leaf_bones=False,
        bake_anim_use_nla_strips=False,
        bake_anim_use_all_actions=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )
    if stage.curves:
        _add_curves(path, stage.curves, stage.scene.render.fps / stage.scene.render.fps_base)


def _add_curves(path: Path, curves: dict[tuple[str, str], Array], rate_hz: float) -> None:
    """Each becomes an animated user property of its node, as Maya writes an extra attribute."""
    from io_scene_fbx import encode_bin, parse_fbx

    def element(name: bytes, types: str, *values: Any, children: Any = ()) -> Any:
        return parse_fbx.FBXElem(name, list(values), types.encode(), list(children))

    def number(name: bytes, flags: bytes, value: float) -> Any:
        return element(b"P", "SSSSD", name, b"Number", b"", flags, value)

    def encoded(parsed: Any) -> Any:
        written = encode_bin.FBXElem(parsed.id)
        for code, value in zip(parsed.props_type, parsed.props, strict=True):
            getattr(written, f"add_{_TYPES[chr(code)]}")(value)
        written.elems += map(encoded, parsed.elems)
        return written

    root, version = parse_fbx.parse(str(path))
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
    encode_bin.write(str(path), encoded(root), version)


def _child(parent: Any, name: bytes) -> Any:
    return next(each for each in parent.elems if each.id == name)


def _count_one_more(definitions: Any, kind: bytes) -> None:
    for counted in (definitions, *(each for each in definitions.elems if each.props == [kind])):
        _child(counted, b"Count").props[0] += 1
