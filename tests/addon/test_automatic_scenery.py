"""What is solid when nobody has said, and how little of a large set is read."""

import bpy
import numpy as np
import pytest

from directed import assert_same, cube, in_world, keyed, shot_of
from poise.blender_addon import directing
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.samples import motions
from poise.blender_addon.samples.mannequin import perform
from poise.blender_addon.settings import Settings, WalkSettings
from poise.physics_core.shot import Push
from poise.physics_core.simulation import simulate
from scenes import played, snapshot

KNOCK_DOWN = (Push(0.2, "chest", (900.0, 0.0, 0.0), 0.3),)


@pytest.fixture
def stander(walker):
    perform(walker, motions.idle(2.2))
    return walker


def solid_names(armature, **settings):
    return [each.name for each in prepare(armature, Settings(**settings)).shot.scenery.colliders]


def baked(armature, **settings):
    job = prepare(armature, Settings(**settings, settle=False))
    report = finish(job, simulate(job.shot), 0)
    names = list(report.bones.values())
    return report, played(armature, names, (report.frame_start, report.frame_end))[..., :3, 3]


def test_knocked_off_a_crate_it_lies_on_the_floor_and_not_on_air(stander):
    stander.location.z = 0.5
    cube("Crate", location=(0, 0, 0.25), scale=(1, 1, 0.5))
    cube("Floor", location=(0, 0, -0.5), scale=(20, 20, 1))
    report, joints = baked(stander, pushes=KNOCK_DOWN)
    assert report.inferred.scenery == ("Crate", "Floor")
    assert 0 < joints[-1, 0, 2] < 0.25


def test_a_wall_that_is_not_listed_stops_a_shove(stander):
    cube("Wall", location=(1.0, 0, 1.5), scale=(0.2, 8, 3))
    _, joints = baked(stander, pushes=KNOCK_DOWN)
    assert 0.5 < joints[..., 0].max() < 0.91  # A palm is on it.


def test_what_is_hidden_worn_or_walked_through_is_not_solid_unless_it_is_a_collider(walker):
    beside = {"location": (1.5, 0, 0.5)}
    cube("Table", **beside)
    cube("Hidden", hide_render=True, **beside)
    cube("Hat", 0.2, parent=walker, parent_type="BONE", parent_bone="Head")
    cube("Never", **beside).poise_solid.solid = "never"
    curtain = cube("Curtain", location=(0, -0.6, 1), scale=(2, 0.01, 2))
    guides = bpy.data.collections.new("Guides")
    bpy.context.scene.collection.children.link(guides)
    guides.hide_render = True
    guides.objects.link(guide := cube("Guide", **beside))
    bpy.context.scene.collection.objects.unlink(guide)
    before = snapshot()
    job = prepare(walker, Settings())
    assert snapshot() == before
    assert [each.name for each in job.shot.scenery.colliders] == ["Table"]
    assert ['passes through "Curtain"' in notice for notice in job.notices] == [True]

    curtain.modifiers.new("Collision", "COLLISION")
    guide.poise_solid.solid = "always"
    bpy.context.view_layer.objects.active = bpy.data.objects["Hidden"]
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    assert solid_names(walker) == ["Curtain", "Guide", "Hidden", "Table"]
    assert solid_names(walker, auto_scenery=False) == []


def test_chosen_scenery_replaces_what_is_rendered_but_a_prop_alone_does_not(walker):
    table, chair = (cube(name, location=(x, 0, 0.5)) for name, x in (("Table", 2), ("Chair", -2)))
    directing.add_prop(walker, cube("Ball", 0.2, location=(1, 1, 1)))
    assert [each.name for each in shot_of(walker).scenery.colliders] == [chair.name, table.name]
    directing.add_scenery(walker, [chair])
    assert [each.name for each in shot_of(walker).scenery.colliders] == [chair.name]


def test_ground_stays_solid_and_only_the_wall_in_it_that_is_walked_through_opens(walker):
    parts = [
        cube("Room", location=(0, 0, -0.46), scale=(9, 9, 1)),  # The soles are 4 cm inside it.
        cube("Door", location=(0, -0.6, 1), scale=(2, 0.02, 2.2)),
        cube("Wall", location=(3, 0, 1), scale=(0.2, 9, 2.2)),
    ]
    with bpy.context.temp_override(active_object=parts[0], selected_editable_objects=parts):
        bpy.ops.object.join()
    (room,) = shot_of(walker).scenery.colliders
    corners = in_world(room)[room.triangles]
    spans = np.ptp(corners, axis=1)
    assert ((spans[:, 0] > 8) & (corners[..., 2].min(axis=1) > 0)).sum() == 2  # the floor
    assert ((spans[:, 1] > 8) & (spans[:, 2] > 2)).sum() == 4  # both sides of the wall
    assert not ((spans[:, 0] > 1.9) & (spans[:, 2] > 2)).any()  # neither side of the door


def test_reach_grows_with_a_push_a_moving_object_and_a_walk(stander):
    cube("Far", location=(7, 0, 0.5))
    cube("Ahead", location=(0, -12, 0.5))
    keyed(cube("Car"), "location", {1: (40, 2, 0.5), 60: (-40, 2, 0.5)})
    assert solid_names(stander) == ["Car"]
    assert solid_names(stander, pushes=KNOCK_DOWN) == ["Car", "Far"]
    walk = WalkSettings(speed_m_s=1.2, seconds=9)
    assert solid_names(stander, controller="simbicon", walk=walk) == ["Ahead", "Car"]


def test_a_set_that_it_never_nears_changes_nothing_even_if_it_surrounds_it(walker):
    plain = shot_of(walker)
    bpy.ops.mesh.primitive_torus_add(major_radius=20, major_segments=256, minor_segments=64)
    assert_same(shot_of(walker), plain)
    directing.add_scenery(walker, [bpy.context.object])
    assert_same(shot_of(walker), plain)


def test_a_heavy_terrain_is_cut_down_to_the_reach(walker):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=200, y_subdivisions=200, size=100)
    (terrain,) = shot_of(walker).scenery.colliders
    low, high = in_world(terrain).min(axis=0), in_world(terrain).max(axis=0)
    assert len(terrain.triangles) < 1000
    assert (low[:2] < (-2.5, -3.5)).all() and (high[:2] > 2.5).all()


@pytest.mark.parametrize("dressing", ["sky dome", "rug and rock"])
def test_the_floor_stays_where_it_is_whatever_else_goes_below_it(walker, dressing):
    if dressing == "sky dome":
        bpy.ops.mesh.primitive_uv_sphere_add(radius=8)
    else:
        cube("Rug", location=(0, 0, -0.01), scale=(0.8, 0.8, 0.02))
        cube("Rock", location=(2, 0, 0))
    report, joints = baked(walker)
    assert report.inferred.scenery and report.fell_at is None and joints[..., 2].min() > 0


def test_a_wall_that_an_arm_rests_on_is_solid_and_a_pebble_that_a_foot_grazes_is_not(stander):
    shot = shot_of(stander)
    ankle_m = shot.clip.positions_m[0, shot.ragdoll.index("foot.L")]
    cube("Wall", location=(shot.clip.positions_m[..., 0].max() + 0.08, 0, 1), scale=(0.2, 4, 2))
    cube("Pebble", 0.06, location=(ankle_m[0] + 0.09, ankle_m[1], 0.03))
    assert solid_names(stander) == ["Wall"]
