#!/usr/bin/env python3
"""Sets Poise up in .venv, then builds the extension, demo, examples or policy, or runs tests."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from build_support.environment import ROOT, run_command, set_up, set_up_readers

# Whole files go to each process, so that a module's fixtures are made once.
IN_PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
TOOLS = {
    "zip": "build_support.extension",
    "matrix": "build_support.matrix",
    "window": "build_support.window",
}
NEED_PYTORCH = ("policy", "test", "setup")
NEED_READERS = ("test", "setup")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "target",
        nargs="?",
        default="zip",
        choices=("zip", "matrix", "window", "demo", "examples", "policy", "test", "setup"),
        help="zip (the default) writes dist/, matrix installs it and bakes in each Blender, "
        "window clicks through its panel in a real Blender window, "
        "demo and examples write out/, policy trains the demo character's policy again, "
        "setup only installs what the tests need",
    )
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help="for pytest; or see zip --help, matrix --help"
    )
    words = sys.argv[1:]
    if words and words[0].startswith("--") and words[0] != "--help":
        words.insert(0, "zip")
    options = parser.parse_args(words)
    if options.arguments and options.target not in ("test", *TOOLS):
        parser.error(f"{options.target} takes no arguments")

    python = str(set_up(learn=options.target in NEED_PYTORCH))
    if options.target in NEED_READERS:
        set_up_readers()
    if options.target in TOOLS:  # They run where the user is, because they take paths.
        command = [python, "-m", TOOLS[options.target], *options.arguments]
        return subprocess.run(command, env={**os.environ, "PYTHONPATH": str(ROOT)}).returncode
    command = {
        "demo": [python, "-m", "poise.blender_addon.demo", "out"],
        "examples": [str(Path(python).with_name("poise")), "examples", "out/examples"],
        "policy": [python, "-m", "build_support.demo_policy"],
        "test": [python, "-m", "pytest", *(options.arguments or IN_PARALLEL)],
    }.get(options.target, [])
    if command:
        subprocess.run(command, cwd=ROOT, check=True)
    return 0


if __name__ == "__main__":
    run_command(main)
