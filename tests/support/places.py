"""Where the tests find things."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
SHOTS = DATA / "shots"
MOCAP = ROOT.parent / "shared" / "mocap"
"""Real clips and rigs. Tests that need them skip where they are missing."""
