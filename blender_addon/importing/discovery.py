"""Finds the clips that files, folders and globs stand for."""

import glob
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from ...physics_core.files.ownership import was_written

SUFFIXES = (".blend", ".bvh", ".fbx", ".glb", ".gltf", ".vrm", ".vrma")


def find_clips(
    entries: Iterable[Path], is_result: Callable[[Path], bool], base: Path = Path()
) -> tuple[list[Path], list[str]]:
    """The clips, in an order that is the same on every system, and a sentence per empty search.

    A file that is named outright is always kept, even if it is missing. A search passes over
    hidden files, earlier results and clips that it already has.
    """
    clips, faults = [], []
    seen: set[Path] = set()
    for entry in entries:
        if not is_search(entry, base):
            clips.append(base / entry)
            seen.add(place_of(base / entry))
            continue
        found = [path for path in _search(entry, base) if not is_result(path)]
        if not found:
            faults.append(
                f'There is no clip in "{base / entry}"; '
                f"name a place that holds {', '.join(SUFFIXES)} files."
            )
        # Of several ways to one file, the shortest stays.
        fresh = {place_of(path): path for path in sorted(found, key=lambda path: -len(path.parts))}
        clips += sorted((fresh[place] for place in fresh.keys() - seen), key=attrgetter("parts"))
        seen |= fresh.keys()
    return clips, faults


def is_search(entry: Path, base: Path = Path()) -> bool:
    """Whether it is a folder or a glob. A file that is really called "take[1].bvh" is neither."""
    if os.path.lexists(base / entry):
        return (base / entry).is_dir()
    return re.search(r"[*?[]", str(entry)) is not None


def place_of(path: Path) -> Path:
    """The path with the links among its folders followed, but not a link that it is itself."""
    return Path(os.path.realpath(path.parent), path.name)


def lies_in(path: Path, folder: Path) -> bool:
    try:
        return path.parent.samefile(folder)
    except OSError:
        return False


def result_stem(path: Path) -> str:
    """The stem of the bake that would write this file. Its second character goes to STEM.2.bvh."""
    return re.sub(r"\.[1-9]\d*$", "", path.stem) if path.suffix == ".bvh" else path.stem


def is_reported(path: Path, out: Path) -> bool:
    """Whether this is a result in `out`: on record, or the .blend or an export of a report."""
    if not lies_in(path, out):
        return False
    if was_written(path):
        return True
    for stem in {path.stem, result_stem(path)}:
        try:
            report = json.loads((out / f"{stem}.report.json").read_bytes())
            if "baked_action" in report and path.suffix[1:] in (
                "blend",
                *report.get("exports", ()),
            ):
                return True
        except (OSError, ValueError, TypeError, AttributeError):
            continue
    return False


def _search(entry: Path, base: Path) -> Iterator[Path]:
    is_folder = (base / entry).is_dir()
    # Path.glob refuses an absolute pattern, and matches hidden files.
    matches = [str(entry)] if is_folder else glob.glob(str(entry), root_dir=base, recursive=True)  # noqa: PTH207
    visited: set[str] = set()
    for match in sorted(matches):
        yield from _clips_under(base / match, visited)


def _clips_under(path: Path, visited: set[str]) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in SUFFIXES:
            yield path
    elif (real := os.path.realpath(path)) not in visited:  # A link may lead back up.
        visited.add(real)
        # A folder that cannot be listed, such as a volume's lost+found, holds nothing.
        _, folders, files = next(os.walk(path), ("", [], []))
        for name in sorted((*folders, *files)):
            if not name.startswith("."):
                yield from _clips_under(path / name, visited)
