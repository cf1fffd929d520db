#!/usr/bin/env python3
"""Sets Poise up in .venv, then builds the extension, runs the demo or runs the tests."""

import argparse
import subprocess
import sys

from build_support.environment import ROOT, SetupError, set_up


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "target",
        nargs="?",
        default="zip",
        choices=("zip", "demo", "test", "setup"),
        help="zip (the default) writes dist/, demo writes out/, setup only makes .venv",
    )
    parser.add_argument("pytest_args", nargs=argparse.REMAINDER, help="passed on to pytest")
    options = parser.parse_args()
    if options.pytest_args and options.target != "test":
        parser.error(f"{options.target} takes no arguments")
    module = {
        "zip": ["build_support.extension", "dist"],
        "demo": ["poise.blender_addon.demo", "out"],
        "test": ["pytest", *options.pytest_args],
    }.get(options.target)
    try:
        python = set_up()
        if module:
            subprocess.run([python, "-m", *module], cwd=ROOT, check=True)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except subprocess.CalledProcessError as error:
        print(f"Failed with status {error.returncode}:", *error.cmd, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
