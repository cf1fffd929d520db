"""The physics tests' stored shots are those that the add-on makes now."""

from capturing import shots_to_store
from directed import assert_same
from places import SHOTS
from poise.physics_core import storage
from poise.physics_core.shot import Shot


def test_the_stored_shots_are_up_to_date():
    """If a change was meant to alter them, run tests/support/capturing.py."""
    made = shots_to_store()
    assert made.keys() == {path.name for path in SHOTS.glob("*.npz")}
    for name, shot in made.items():
        assert_same(shot, storage.load(Shot, SHOTS / name))
