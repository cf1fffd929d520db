"""Decides where a policy goes, and makes sure before training that it can go there."""

import os
import re
import tempfile
from itertools import count
from pathlib import Path

from ...physics_core.errors import InputError, require
from ...physics_core.training.plan import (
    CHECKPOINT_END,
    checkpoint_path,
    curve_path,
    training_files,
)

_SUFFIX = ".npz"
_LONGEST_STEM = 48
_PNG = b"\x89PNG"


def files_of(policy: Path) -> tuple[Path, Path, Path]:
    """All that a training writes."""
    return policy, checkpoint_path(policy), curve_path(policy)


def fresh_path(folder: Path, name: str) -> Path:
    """Named after the clip, with -2, -3 and so on if an earlier training has that name."""
    stem = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_STEM].strip("_-") or "policy"
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{_SUFFIX}" for n in count(1))
    return next(path for path in paths if not any(map(os.path.lexists, files_of(path))))


def require_trainable(policy: Path, resume: bool) -> None:
    """Checks the name, and that there is something to resume. It writes nothing."""
    require(
        policy.suffix.lower() == _SUFFIX,
        f'"{policy}" is no name for a policy; give a file\'s name that ends in {_SUFFIX}.',
    )
    checkpoint = checkpoint_path(policy)
    require(
        not resume or checkpoint.exists() or training_files(policy).path(CHECKPOINT_END).exists(),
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
    try:
        if not curve_path(policy).is_file():
            return False
        with curve_path(policy).open("rb") as file:
            return file.read(len(_PNG)) == _PNG
    except OSError:
        return False
