"""Decides where a policy goes, and makes sure before training that it can go there."""

from __future__ import annotations

import os
import re
import tempfile
from itertools import count
from pathlib import Path

from ...physics_core.errors import InputError, require
from ...physics_core.training.plan import checkpoint_path, curve_path
from ..policies import read_policy

_SUFFIX = ".npz"
_LONGEST_STEM = 48
_ZIP, _PNG = b"PK\x03\x04", b"\x89PNG"


def files_of(policy: Path) -> tuple[Path, Path, Path]:
    """All that a training writes."""
    return policy, checkpoint_path(policy), curve_path(policy)


def fresh_path(folder: Path, name: str) -> Path:
    """Named after the clip, with -2, -3 and so on if an earlier training has that name."""
    stem = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_STEM].strip("_-") or "policy"
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{_SUFFIX}" for n in count(1))
    return next(path for path in paths if not any(map(os.path.lexists, files_of(path))))


def require_replaceable(policy: Path, resume: bool) -> None:
    """Refuses to replace anything but the files of a training. It writes nothing."""
    require(
        policy.suffix.lower() == _SUFFIX,
        f'"{policy}" is no name for a policy; give a file\'s name that ends in {_SUFFIX}.',
    )
    _, checkpoint, curve = files_of(policy)
    for path, kind, is_sound in (
        (policy, "policy", _is_policy(policy)),
        (checkpoint, "checkpoint", _starts_with(checkpoint, _ZIP)),
        (curve, "learning curve", has_curve(policy)),
    ):
        require(
            is_sound or not os.path.lexists(path),
            f'"{path}" is not a {kind}, and would be overwritten; move it, or choose another name.',
        )
    require(
        not resume or os.path.lexists(checkpoint),
        f'There is no "{checkpoint}" to resume from; put it back, or train without resuming.',
    )


def require_writable(policy: Path) -> None:
    """Makes its folder if need be."""
    # As long as the names under which the files are first written.
    prefix = f".{checkpoint_path(policy).name}.partial"
    try:
        policy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=policy.parent, prefix=prefix, buffering=0) as trial:
            trial.write(b"\0")
    except OSError as fault:
        cause = "a file is in the way" if isinstance(fault, FileExistsError) else fault.strerror
        raise InputError(f'"{policy}" cannot be written ({cause}); choose another place.') from None


def has_curve(policy: Path) -> bool:
    return _starts_with(curve_path(policy), _PNG)


def _is_policy(path: Path) -> bool:
    try:
        read_policy(path)
    except InputError:
        return False
    return True


def _starts_with(path: Path, magic: bytes) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(magic)) == magic
    except OSError:
        return False
