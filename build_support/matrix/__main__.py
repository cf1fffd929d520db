"""The command, which prints a row for each Blender and fails if any row does."""

from __future__ import annotations

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from ..environment import SetupError, run_command
from ..extension import build_extension
from .blenders import PYTHONS, Blender, module, under_wine
from .checks import CheckError, check_pip, check_zip

ROWS = (*PYTHONS, *(f"wine-{version}" for version in PYTHONS), "pip-3.11", "pip-3.13")


def main() -> int:
    options = _parse()
    with tempfile.TemporaryDirectory() as folder:
        archive = cache(lambda: options.zip or build_extension(Path(folder)))

        def check(row: str | list[str]) -> dict[str, Any]:
            if isinstance(row, list):
                return check_zip(archive(), Blender(row, {}, is_program=True))
            kind, _, version = row.rpartition("-")
            if kind == "pip":
                return check_pip(version)
            return check_zip(archive(), under_wine(version) if kind else module(version))

        failed = False
        for row in [*options.rows, *options.blender]:
            name = row if isinstance(row, str) else Path(row[0]).name
            try:
                found = check(row)
                failed |= not found["kernel"]
                verdict = _describe(found)
            except (CheckError, SetupError, subprocess.CalledProcessError) as fault:
                print(fault, file=sys.stderr, flush=True)
                failed, verdict = True, "FAILED"
            print(f"{name:<10} {verdict}", flush=True)
    return int(failed)


def _describe(found: dict[str, Any]) -> str:
    line = "Blender {blender} on {system}, Python {python}, NumPy {numpy}"
    if "pushed_m" in found:
        line += ", pushed {pushed_m:.3f} m, walked {walked_m:.3f} m"
    line = f"ok  {line}, kernel loaded" if found["kernel"] else f"FAILED  {line}, NO KERNEL"
    return line.format(**found)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "build.py matrix", description="Installs Poise into each Blender, and bakes."
    )
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help=f"any of {', '.join(ROWS)}; with neither these nor --blender, all that can run here",
    )
    parser.add_argument(
        "--blender",
        type=_command,
        action="append",
        default=[],
        metavar="COMMAND",
        help="a Blender 4.2 or later to run with -b; repeatable",
    )
    parser.add_argument("--zip", type=Path, help="check this zip, in place of a new one")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}; use {', '.join(ROWS)}")
    if options.zip and not options.zip.is_file():
        parser.error(f"there is no file {options.zip}; build it with `python3 build.py`")
    if not (options.rows or options.blender):
        options.rows = [row for row in ROWS if sys.platform == "linux" or "wine" not in row]
    return options


def _command(text: str) -> list[str]:
    program, *arguments = [text] if shutil.which(text) else shlex.split(text) or [text]
    if not (found := shutil.which(program)):
        raise argparse.ArgumentTypeError(f"there is no program {program}; give Blender's path")
    return [str(Path(found).absolute()), *arguments]


if __name__ == "__main__":
    run_command(main)
