"""The physics tests, and the support files that they use, need no Blender."""

import subprocess
import sys

from places import ROOT

# Planning the fixtures imports every test module, and runs neither fixtures nor tests.
PLAN = """
import sys, pytest
sys.modules["bpy"] = None
sys.exit(pytest.main(["--setup-plan", "-q", "-p", "no:cacheprovider", *sys.argv[1:]]))
"""
FOLDERS = ("tests/core", "tests/control")


def test_they_load_with_bpy_unimportable_and_use_no_fixture_that_needs_it():
    command = [sys.executable, "-c", PLAN, *FOLDERS]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout[-3000:]
    assert "SETUP    F walker" not in run.stdout
