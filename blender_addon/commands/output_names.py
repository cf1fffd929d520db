"""Names results so that they overwrite neither each other nor an input."""

from __future__ import annotations

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from ...physics_core.errors import InputError, require
from ..importing.discovery import lies_in, place_of
from .arguments import Request

_MOST_LINKS = 40


def plan(request: Request) -> list[tuple[Path, Path]]:
    """Each input with its outputs' path less a suffix, clear of the others and of every input."""
    inputs, out = inputs_of(request), output_folder(request.out)
    names = Names(out, (*inputs, *filter(None, [request.motion])))
    return [(path, out / names.claim(path.stem, request.export)) for path in inputs]


def inputs_of(request: Request) -> tuple[Path, ...]:
    """The files that the request names, or else the one that Blender has open."""
    opened = sys.modules["bpy"].data.filepath if "bpy" in sys.modules else ""
    if not (request.inputs or opened):
        raise InputError("There is no input; name a .blend, .bvh, .fbx, .glb or .gltf file.")
    return request.inputs or (Path(opened),)


def output_folder(out: Path) -> Path:
    real = Path(os.path.realpath(out))
    nearest = next(folder for folder in (real, *real.parents) if folder.exists())
    require(nearest.is_dir(), f'--out "{out}" is not a folder; name one, or a new one.')
    return real


def folded(name: str) -> str:
    """Equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


class Names:
    """Hands out the stems of results in one folder."""

    def __init__(self, out: Path, inputs: Iterable[Path]) -> None:
        self._taken: set[str] = set()
        for path in chain.from_iterable(map(_steps, inputs)):
            if lies_in(path, out) or folded(str(path.parent)) == folded(str(out)):
                self._take(path.name)

    def claim(self, wanted: str, formats: Sequence[str]) -> str:
        """The stem itself, or else with -2, -3 and so on. `formats` are those of its exports."""
        stems = (wanted if n == 1 else f"{wanted}-{n}" for n in count(1))
        ends = ("blend", "report.json", *formats)
        stem = next(s for s in stems if self._taken.isdisjoint(folded(f"{s}.{e}") for e in ends))
        for end in ends:
            self._take(f"{stem}.{end}")
        return stem

    def _take(self, name: str) -> None:
        # STEM.2.bvh is where a second character of STEM would be exported.
        self._taken |= {folded(name), re.sub(r"\.\d+\.bvh$", ".bvh", folded(name))}


def _steps(path: Path) -> Iterator[Path]:
    """Every file that replacing would change this one: itself, and each link on the way."""
    for _ in range(_MOST_LINKS):
        yield (path := place_of(path))
        if not os.path.islink(path):  # noqa: PTH114 (Path's raises on a forbidden folder)
            return
        path = path.parent / path.readlink()
