"""Updates both lock files from pyproject.toml, with uv: `python3 -m build_support.locking`."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

from .environment import LEARN_LOCK, LOCK, ROOT, SetupError, run_command

_PIN = re.compile(r"(?m)^([\w.-]+)==.*\n(?: +--hash.*\n)*")
_LEFT_TO_PIP = re.compile(r"torch|triton|(cuda|nvidia)-.*")
"""PyTorch, whose builds share one version but not their hashes, and what its CUDA build needs."""
_HEADER = "# What the `learn` extra adds to requirements.lock, but for PyTorch and CUDA.\n"


def main() -> int:
    if not shutil.which("uv"):
        raise SetupError("This needs uv; install it, and run this again.")
    locked = {pin[1] for pin in _compile("dev", LOCK)}
    added = (
        pin[0]
        for pin in _compile("learn", LEARN_LOCK, "--constraints", str(LOCK))
        if pin[1] not in locked and not _LEFT_TO_PIP.fullmatch(pin[1])
    )
    LEARN_LOCK.write_text(_HEADER + "".join(added), encoding="utf-8")
    return 0


def _compile(extra: str, lock: Path, *options: str) -> list[re.Match[str]]:
    """uv keeps the versions that the file has, where they still fit."""
    command = ["uv", "pip", "compile", "pyproject.toml", "--quiet", "--extra", extra, *options]
    command += ["--universal", "--python-version", "3.11", "--generate-hashes"]
    command += ["--no-header", "--no-annotate", "--output-file", str(lock)]
    subprocess.run(command, cwd=ROOT, check=True)
    return list(_PIN.finditer(lock.read_text(encoding="utf-8")))


if __name__ == "__main__":
    run_command(main)
