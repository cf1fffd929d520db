"""The ragdoll editor's fields, buttons and drawing, and what they do to a bake."""

import bpy
import numpy as np
import pytest

from poise.blender_addon import ragdoll_editing
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.ragdoll_view import refresh_views, view_of
from poise.blender_addon.ui.overlays import drawing
from poise.blender_addon.ui.overlays import ragdoll as ragdoll_drawing
from rigs import HUMAN
from scenes import open_rig, played, snapshot

TAIL = (
    ("Tail1", "Hips", (0, 0.2, 0)),
    *((f"Tail{i + 1}", f"Tail{i}", (0, 0.12, 0)) for i in (1, 2, 3)),
)


def drawn(colour):
    found = [d.points_m for d, _ in drawing.drawings(bpy.context) if d.colour == colour]
    return np.concatenate(found).reshape(-1, 3)


def baked_body(armature, name):
    ragdoll = prepare_saved(armature).shot.ragdoll
    return ragdoll.bodies[ragdoll.index(name)]


def activated(armature):
    bpy.context.view_layer.objects.active = armature
    bpy.ops.poise.edit_ragdoll()
    return armature


def test_the_fields_change_what_is_drawn_and_what_is_baked(walker, tmp_path):
    unedited, before = prepare_saved(walker).shot.ragdoll, snapshot()
    activated(walker)
    assert snapshot() == before
    fields = bpy.context.scene.poise_body
    fields.body = "shin.L"
    fields.radius_m, fields.mass_kg, fields.strength, fields.swing_x = 0.1, 5, 0.5, (-0.5, 0.25)

    bpy.context.scene.frame_set(9)
    shin = walker.pose.bones[walker.data.bones.active.name]
    knee, ankle = (np.array(walker.matrix_world @ end) for end in (shin.head, shin.tail))
    way = (ankle - knee) / np.linalg.norm(ankle - knee)
    aside_m = np.linalg.norm(np.cross(drawn(ragdoll_drawing.ACTIVE) - knee, way), axis=1)
    assert aside_m.max() == pytest.approx(0.1, abs=0.003)
    rays = np.unique(drawn(ragdoll_drawing.SWING) - knee, axis=0)
    rays = np.array([ray / size for ray in rays if (size := np.linalg.norm(ray)) > 1e-3])
    assert np.arccos((rays @ rays.T).min()) == pytest.approx(0.75, abs=0.1)

    bpy.ops.poise.mirror_ragdoll(side="L")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "edited.blend"))
    name = walker.name
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "edited.blend"))
    walker = bpy.data.objects[name]
    assert view_of(walker) is None
    body = baked_body(walker, "shin.R")
    values = body.shapes[0].radius_m, body.mass_kg, body.strength, body.upper_rad[0]
    assert values == pytest.approx((0.1, 5, 0.5, 0.25), abs=1e-5)
    bpy.ops.poise.reset_ragdoll(body="shin.L")
    assert baked_body(walker, "shin.L") == unedited.bodies[unedited.index("shin.L")]
    bpy.ops.poise.reset_ragdoll()
    assert prepare_saved(walker).shot.ragdoll == unedited


def test_a_preset_carries_a_chain_and_a_bone_to_another_rig(walker, tmp_path):
    rig = activated(open_rig(tmp_path, rows=HUMAN + TAIL))
    rig.data.bones.active = rig.data.bones["Spine"]
    with pytest.raises(RuntimeError, match="would take in the body"):
        bpy.ops.poise.set_chain()
    assert not rig.poise_ragdoll
    rig.data.bones.active = rig.data.bones["Tail1"]
    bpy.ops.poise.set_chain()
    assert len(drawn(ragdoll_drawing.PASSIVE))
    bpy.ops.poise.choose_bone(role="head", bone="Neck")
    view_of(rig)
    assert bpy.app.timers.is_registered(refresh_views)
    refresh_views()
    assert "Neck" in view_of(rig).bones
    bpy.ops.poise.save_ragdoll(filepath=str(tmp_path / "tailed.json"))

    rows = [(f"Hero:{n}", parent and f"Hero:{parent}", at) for n, parent, at in HUMAN + TAIL]
    rig = activated(open_rig(tmp_path, rows=rows, name="hero.bvh", frames=12))
    bpy.ops.poise.load_ragdoll(filepath=str(tmp_path / "tailed.json"))
    assert [(row.role, row.bone) for row in rig.poise.bones] == [("head", "Hero:Neck")]
    bpy.ops.poise.simulate()
    heights = played(rig, ["Hero:Tail4"], (1, 12))[:, 0, 2, 3]
    assert (heights[0] - heights.min()) * rig.poise.result.metres_per_unit > 0.25

    saved = rig.poise_ragdoll
    (tmp_path / "bad.json").write_text('{"format": 1, "chains": {"Tail1": "floppy"}}')
    with pytest.raises(RuntimeError, match=r"chains\.Tail1"):
        bpy.ops.poise.load_ragdoll(filepath=str(tmp_path / "bad.json"))
    assert rig.poise_ragdoll == saved


@pytest.mark.parametrize("linked_mass", [None, 2])
def test_a_library_override_keeps_its_edits(walker, tmp_path, linked_mass):
    library, shot, name = str(tmp_path / "library.blend"), str(tmp_path / "shot.blend"), walker.name
    if linked_mass:
        ragdoll_editing.edit_body(walker, "head", mass=linked_mass)
    bpy.ops.wm.save_as_mainfile(filepath=library)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(library, link=True) as (_, linked):
        linked.objects = [name]
    bpy.context.scene.collection.objects.link(rig := linked.objects[0].override_create())
    ragdoll_editing.edit_body(rig, "head", radius=1.5)
    bpy.ops.wm.save_as_mainfile(filepath=shot)
    bpy.ops.wm.open_mainfile(filepath=shot)
    edit = ragdoll_editing.body_edit(bpy.context.scene.objects[0], "head")
    assert (edit.mass, edit.radius) == (linked_mass or 1, 1.5)
