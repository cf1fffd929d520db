#!/usr/bin/env python3
"""Sets Poise up in .venv, then builds the extension, demo or examples, or runs the tests."""

import argparse
import subprocess
import sys

from build_support.environment import ROOT, SetupError, set_up

# Whole files go to each process, so that a module's fixtures are made once.
IN_PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "target",
        nargs="?",
        default="zip",
        choices=("zip", "demo", "examples", "test", "setup"),
        help="zip (the default) writes dist/, demo and examples write out/, setup only makes .venv",
    )
    parser.add_argument("pytest_args", nargs=argparse.REMAINDER, help="passed on to pytest")
    options = parser.parse_args()
    if options.pytest_args and options.target != "test":
        parser.error(f"{options.target} takes no arguments")
    arguments = {
        "zip": ["-m", "build_support.extension", "dist"],
        "demo": ["-m", "poise.blender_addon.demo", "out"],
        "examples": [".venv/bin/poise", "examples", "out/examples"],
        "test": ["-m", "pytest", *(options.pytest_args or IN_PARALLEL)],
    }.get(options.target)
    try:
        python = set_up()
        if arguments:
            subprocess.run([python, *arguments], cwd=ROOT, check=True)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except subprocess.CalledProcessError as error:
        print(f"Failed with status {error.returncode}:", *error.cmd, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
