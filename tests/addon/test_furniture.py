"""Inferred furniture in the report, and the button that makes it real."""

import bpy
import numpy as np
import pytest

from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import perform
from poise.blender_addon.takes.library import report_of


def simulated(rig):
    bpy.ops.poise.simulate()
    return report_of(rig.poise.result.take_action)


def test_the_button_makes_the_reported_seat_and_the_next_take_sits_on_it(walker):
    perform(walker, motions.sit(0, 2).picked(slice(66)))
    walker.location, walker.rotation_euler.z, walker.poise.assist = (2, 1, 0), 0.7, 0
    with pytest.raises(RuntimeError, match="no inferred furniture"):
        bpy.ops.poise.add_furniture()
    first = simulated(walker)
    assert [aid.kind for aid in first.aids] == ["furniture"] and first.fell_at is None

    bpy.ops.poise.add_furniture()
    bpy.context.scene.frame_set(66)
    hips = walker.matrix_world @ walker.pose.bones["Hips"].head
    seat = bpy.data.objects["Seat"]
    is_under, top, *_ = seat.ray_cast(seat.matrix_world.inverted() @ hips, (0, 0, -1))
    assert is_under and 0.05 < (hips - seat.matrix_world @ top).z < 0.15
    assert np.allclose(seat.dimensions, first.furniture[0].size, atol=1e-5)

    second = simulated(walker)
    assert second.inferred.scenery == ("Seat",) and second.fell_at is None
    assert not second.aids and not second.furniture
