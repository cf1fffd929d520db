"""A real rig with more bodies than one of PyBullet's multibodies holds."""

import pytest

from places import MOCAP
from poise.blender_addon import properties
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import prepare
from poise.blender_addon.settings import Settings
from poise.physics_core.simulation import simulate

HORSE = MOCAP / "creatures" / "horse.glb"


@pytest.mark.skipif(not HORSE.exists(), reason="needs the downloaded rigs")
def test_the_horse_walks():
    properties.register()
    (armature,) = load_file(HORSE)
    shot = prepare(armature, Settings(action="Walk")).shot
    take = simulate(shot)
    assert len(shot.ragdoll.bodies) > 31
    assert take.fell_at_s is None and take.pose_error_m < 0.03 and take.assist.mean < 0.08
