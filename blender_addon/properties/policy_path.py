"""`Object.poise.policy` as a file, and keeping it on that file when the .blend is saved elsewhere.

Blender remaps only its own relative paths, and not those in an add-on's properties.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...physics_core.policy_files import DEMO_POLICY
from ..host.policy_cache import DEMO, read_policy
from ..host.typed_paths import typed_path

_before_saving: list[tuple[Any, str]] = []
"""Each object whose path is changed for the save that is under way, with the path that it had."""


def saved_policy(armature: Any) -> Path | None:
    text = armature.poise.policy
    if text in ("", DEMO):
        return DEMO_POLICY if text else None
    if text.startswith("//"):
        text = bpy.path.abspath(text.replace("\\", "/"), library=_library_of(armature))
    return Path(os.path.normpath(typed_path(text).absolute()))


def set_policy(armature: Any, policy: Path | str = DEMO) -> None:
    """Has the character bake with a policy's file, or with "demo", which comes with Poise."""
    if policy == DEMO:
        armature.poise.policy = DEMO
    else:
        path = typed_path(bpy.path.abspath(str(policy))).absolute()
        read_policy(path)
        store_policy(armature, path)
    armature.poise.controller = "learned"


def store_policy(armature: Any, path: Path) -> None:
    """Relative if it lies under the .blend's folder, so that the two can move together."""
    blend = bpy.data.filepath
    is_beside = blend and path.is_relative_to(Path(blend).parent)
    armature.poise.policy = _seen_from(blend, path) if is_beside else str(path)


def register() -> None:
    for handlers, handler in _handlers():
        handlers.append(handler)


def unregister() -> None:
    for handlers, handler in _handlers():
        handlers.remove(handler)


def _handlers() -> list[tuple[Any, Any]]:
    on = bpy.app.handlers
    return [(on.save_pre, _remap), (on.save_post, _restore), (on.save_post_fail, _restore)]


def _library_of(armature: Any) -> Any:
    """The linked file that the path was set in, or None for the open one."""
    override = armature.override_library
    linked = override and override.reference
    if linked and linked.is_property_set("poise") and linked.poise.policy == armature.poise.policy:
        return _library_of(linked)
    return armature.library


def _seen_from(blend: str, path: Path) -> str:
    with suppress(ValueError):  # On Windows, it may be on another drive.
        return f"//{Path(os.path.relpath(path, Path(blend).parent)).as_posix()}"
    return str(path)


@bpy.app.handlers.persistent
def _remap(blend: str, *_: Any) -> None:
    _before_saving.clear()
    if not (blend and bpy.data.filepath) or _is_in_open_folder(blend):
        return
    for owner in bpy.data.objects:
        if not owner.is_property_set("poise") or not owner.poise.policy.startswith("//"):
            continue
        if _library_of(owner) is None and (path := saved_policy(owner)):
            _before_saving.append((owner, owner.poise.policy))
            owner.poise.policy = _seen_from(blend, path)


@bpy.app.handlers.persistent
def _restore(blend: str, *_: Any) -> None:
    """Puts the paths back if the open file has not moved, as after a copy or a failed save."""
    if not _is_in_open_folder(blend):
        for owner, text in _before_saving:
            owner.poise.policy = text
    _before_saving.clear()


def _is_in_open_folder(blend: str) -> bool:
    return Path(blend).parent == Path(bpy.data.filepath).parent
