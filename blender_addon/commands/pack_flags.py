"""The flags of `poise pack`, and the job file that they stand for."""

from __future__ import annotations

import argparse
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...physics_core.directing import HIT_KINDS, SIDES_OF_A_HIT, Hit
from ...physics_core.errors import require_known
from ...physics_core.files.spelling import spelled
from ..engines import ENGINES
from ..host.typed_paths import typed_path
from . import flag_types as values

JOB_FORMAT = 2
"""Format 1 had no [pack]."""
PACK_FORMATS = ("glb", "fbx")
USUAL_SIDES = ("front", "left", "back", "right")
_PASSED_ON = ("armature", "action", "motion", "mass", "assist", "outcome", "intensity", "seed")
_FOR_A_GAME = {
    "trim": True, "get-up": "auto", "root-motion": "root", "arrows": False, "loop": False,
    "resume": "here", "output": "action",
}  # fmt: skip


@dataclass(frozen=True)
class PackRequest:
    """One `poise pack`."""

    clip: Path
    out: Path
    kinds: tuple[str, ...] = HIT_KINDS
    sides: tuple[str, ...] = USUAL_SIDES
    strengths: tuple[float, ...] = (1.0,)
    export: str | None = None
    engine: str | None = None
    flags: dict[str, Any] = field(default_factory=dict)
    """Those of `poise bake`, as typed."""
    jobs: int = 1

    def job_file(self) -> str:
        """Its paths are relative, so that the folders can move to a farm together."""
        flags = {k: self._from_out(v) if isinstance(v, Path) else v for k, v in self.flags.items()}
        sweep = {"kind": self.kinds, "directions": self.sides, "strength": self.strengths, "at": 0}
        tables: dict[str, dict[str, Any]] = {
            "": {"format": JOB_FORMAT, "clips": [self._from_out(self.clip)], "out": "takes"},
            "[pack]": {"out": ".", "export": self.export, "engine": self.engine},
            "[bake]": _FOR_A_GAME | flags,
            "[vary.hit]": sweep,
        }
        return "\n".join(map(_table, tables, tables.values())).lstrip()

    def _from_out(self, path: Path) -> str:
        real, out = Path(os.path.realpath(path.parent), path.name), os.path.realpath(self.out)
        same_drive = real.drive == Path(out).drive
        return Path(os.path.relpath(real, out) if same_drive else real).as_posix()


def add_pack_flags(pack: argparse.ArgumentParser) -> None:
    add = pack.add_argument
    add("input", type=values.motion, metavar="INPUT", help="the character, with its base clip")
    add("--out", required=True, type=typed_path, metavar="DIR", help="folder for the results")
    add("--kinds", metavar="KIND,...", help=f"default: all of {','.join(HIT_KINDS)}")
    add(
        "--directions",
        metavar="SIDE,...",
        help=f"where each comes from, such as front-left; default: {','.join(USUAL_SIDES)}",
    )
    add(
        "--strengths",
        type=lambda text: tuple(map(values.number, text.split(","))),
        default=PackRequest.strengths,
        metavar="X,...",
        help="factors on each kind's impulse; default: 1",
    )
    add("--export", type=str.lower, choices=PACK_FORMATS, help="default: the engine's, or glb")
    add("--engine", type=str.lower, choices=tuple(ENGINES), help="export as this engine wants it")
    for flag in _PASSED_ON:
        kind: Any = values.motion if flag == "motion" else values.name
        add(f"--{flag}", type=kind, help="as for poise bake")


def pack_request(given: dict[str, Any]) -> PackRequest:
    for strength in given["strengths"]:
        Hit(0.0, HIT_KINDS[0], (0, 1, 0), strength=strength)  # Refuses one that is out of range.
    return PackRequest(
        given["input"],
        given["out"],
        _words(given["kinds"], "kind of hit", HIT_KINDS) or HIT_KINDS,
        _words(given["directions"], "side", tuple(SIDES_OF_A_HIT)) or USUAL_SIDES,
        given["strengths"],
        given["export"],
        given["engine"],
        {flag: given[flag] for flag in _PASSED_ON},
        given["jobs"],
    )


def _words(text: str | None, called: str, known: tuple[str, ...]) -> tuple[str, ...]:
    words = tuple(spelled(word, known) for word in text.split(",")) if text else ()
    for word in words:
        require_known(called, word, known)
    return words


def _table(header: str, entries: dict[str, Any]) -> str:
    """JSON's strings, numbers, switches and lists are TOML's too."""
    given = ((key, value) for key, value in entries.items() if value is not None)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in given)
    return f"{header}\n{''.join(lines)}"
