"""Reads a JOB.toml into a list of named jobs."""

import hashlib
import os
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from ...physics_core.errors import InputError, require, require_known
from ...physics_core.files.decoding import decoded
from ...physics_core.files.spelling import spelled
from ..commands.flag_types import LONGEST_WAIT_S
from ..commands.output_names import Names, folded, output_folder
from ..commands.pack_flags import JOB_FORMAT, PACK_FORMATS
from ..engines import ENGINES
from ..host.typed_paths import BACKSLASH_REMEDY, job_path
from ..importing.discovery import find_clips, is_reported, place_of
from .ledger import BatchJob, is_claimed
from .sweeps import keyed, require_few
from .variations import variations

_KEYS = ("format", "clips", "out", "time_limit", "bake", "vary", "variant", "pack")
_TIME_LIMIT_S = 1800.0
_LONGEST_NAME = 120
"""In bytes. It leaves room for a folder within the 260 characters of a Windows path."""


@dataclass(frozen=True)
class Pack:
    """How the takes of each clip are to be gathered into one file."""

    out: Path
    format: str
    engine: str | None


@dataclass(frozen=True)
class Batch:
    title: str
    out: Path
    time_limit_s: float
    jobs: list[BatchJob]
    """Clip by clip."""
    pack: Pack | None = None


def load_batch(path: Path, out: Path | None = None) -> Batch:
    """`out` replaces the file's own folder for results."""
    document = _document(path)
    try:
        return _batch(document, place_of(path), out)
    except InputError as fault:
        raise InputError(f'In "{path.name}": {fault}') from None


def _document(path: Path) -> dict[str, Any]:
    try:
        text = decoded(path.read_bytes(), path.name)
    except OSError as fault:
        raise InputError(f'"{path}" cannot be read ({fault.strerror}); check the path.') from None
    lines = re.split(r"\r\n?|\n", text)
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as fault:
        at = re.search(r"at line (\d+)", str(fault))
        line = lines[int(at[1]) - 1].strip() if at else ""
        if "\\" in line and not re.search("overwrite|twice", str(fault)):
            cause = f"has a backslash that TOML cannot read in {line[:80]}; {BACKSLASH_REMEDY}"
        elif "\xa0" in line:
            cause = f"has a no-break space in {line[:80]}; type that line again"
        else:
            cause = f"is not TOML ({fault}); correct {repr(line[:80]) if line else 'it'}"
        raise InputError(f'"{path.name}" {cause}.') from None


def _batch(document: dict[str, Any], path: Path, out: Path | None) -> Batch:
    stated = next((document[key] for key in document if spelled(key, _KEYS) == "format"), None)
    require(
        type(stated) is int,
        f'"format" is missing or no whole number; begin with format = {JOB_FORMAT}.',
    )
    require(
        stated in range(1, JOB_FORMAT + 1),
        f"The format is {stated!r}, and this Poise reads 1 to {JOB_FORMAT}; "
        "correct it or update Poise.",
    )
    document, folder = keyed(document, _KEYS, ""), path.parent
    limit_s = document.get("time_limit", _TIME_LIMIT_S)
    require(
        type(limit_s) in (int, float) and 0 < limit_s <= LONGEST_WAIT_S,
        '"time_limit" is not a time; give the seconds that one job may take.',
    )
    if out is None:
        require(_is_path(document.get("out")), '"out" names no folder; set it, or give --out.')
        out = folder / job_path(document["out"], "out", folder)
    out = output_folder(out)
    clips, each = _clips(document.get("clips"), folder, out), variations(document, folder)
    require_few(len(clips) * len(each))

    presets = {value for one in each for _, value in one.flags if isinstance(value, Path)}
    names, jobs = Names(out, (*clips, *presets)), []
    for clip, label in zip(clips, _labels(clips), strict=True):
        shown = (clip.relative_to(folder) if clip.is_relative_to(folder) else clip).as_posix()
        for variation in each:
            name = names.claim(_name(label, *variation.labels.values()), variation.exports)
            jobs.append(BatchJob(name, clip, shown, variation))
    pack = _pack(document["pack"], folder, out) if "pack" in document else None
    return Batch(path.stem, out, float(limit_s), jobs, pack)


def _pack(table: Any, folder: Path, out: Path) -> Pack:
    table = keyed(table, ("out", "export", "engine"), "pack")
    if "out" in table:
        require(_is_path(table["out"]), '"pack.out" names no folder; set it, or remove it.')
        out = output_folder(folder / job_path(table["out"], "pack.out", folder))
    engine = spelled(str(table["engine"]), ENGINES) if "engine" in table else None
    if engine is not None:
        require_known("engine", engine, ENGINES)
    kind = table.get("export", ENGINES[engine].format if engine else PACK_FORMATS[0])
    require_known("format of a pack", kind := spelled(str(kind), PACK_FORMATS), PACK_FORMATS)
    return Pack(out, kind, engine)


def _clips(given: Any, folder: Path, out: Path) -> list[Path]:
    entries = given if isinstance(given, list) else [given]
    require(
        bool(entries) and all(map(_is_path, entries)),
        '"clips" is not a list of files, folders or globs; write it like ["mocap/*.bvh"].',
    )
    paths = [job_path(entry, "clips", folder) for entry in entries]
    clips, faults = find_clips(
        paths, lambda clip: is_claimed(clip, out) or is_reported(clip, out), folder
    )
    if faults:
        raise InputError(faults[0])
    return list({place_of(clip): clip for clip in clips}.values())


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _labels(clips: Sequence[Path]) -> list[str]:
    """Each clip's stem, with the folders and the suffix that tell it from any namesakes."""
    namesakes = defaultdict(list)
    for clip in clips:
        namesakes[folded(_name(clip.stem))].append(clip)
    labels = {}
    for group in namesakes.values():
        folders = [Path(os.path.normpath(clip)).parent.parts[1:] for clip in group]
        levels = zip(*folders, strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        mixed = len({clip.suffix.lower() for clip in group}) > 1
        for clip, parts in zip(group, folders, strict=True):
            labels[clip] = "-".join((*parts[shared:], clip.name if mixed else clip.stem))
    return [labels[clip] for clip in clips]


def _name(*labels: str) -> str:
    """Safe on every system and in a shell. It has no dot, so NAME.* belongs to one job."""
    name = re.sub(r"[^\w-]", "_", unicodedata.normalize("NFC", "__".join(labels)))
    if len(whole := name.encode()) <= _LONGEST_NAME:
        return name
    start = whole[: _LONGEST_NAME - 9].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(whole).hexdigest()[:8]}"
