import bpy
import numpy as np
import pytest
from PIL import Image

from poise.blender_addon.preview import write_strip
from poise.blender_addon.preview.render import PREVIEW_ENDS, write_preview
from poise.physics_core.files.ownership import Results
from scene_state import scene_state


def figures(sheet):
    """Where the sheet shows wood, shape (rows, columns, height, width)."""
    pixels = np.asarray(Image.open(sheet).convert("RGB"), int)
    wood = pixels[..., 0] > pixels[..., 2] + 15
    return wood.reshape(4, 360, 6, 320).swapaxes(1, 2)


def height(figure):
    return np.ptp(np.flatnonzero(figure.any(axis=1))) / len(figure)


@pytest.mark.parametrize(("skinned", "scale"), [(True, 1), (False, 100)])
def test_a_preview_shows_the_source_above_the_take(walker, tmp_path, skinned, scale):
    if not skinned:
        bpy.data.objects.remove(walker.children[0])
    walker.scale, walker.location.z = (scale,) * 3, 2 * scale
    walker.poise.controller, walker.poise.settle = "passive", False
    bpy.ops.poise.simulate()
    result, before = walker.poise.result, scene_state(walker)

    stem = tmp_path / "prise n°1.#2"
    results = Results(stem, PREVIEW_ENDS)
    write_preview(walker, result.source_action, result.take_action, (35, 39), results)
    written = results.written

    assert scene_state(walker) == before
    assert written == sorted(tmp_path.glob("[!.]*"))
    assert [path.name for path in written] == [f"{stem.name}.preview.mp4", f"{stem.name}.sheet.png"]
    video = bpy.data.movieclips.load(str(written[0]))
    assert (tuple(video.size), video.frame_duration, video.fps) == ((960, 540), 5, 30)
    tiles = figures(written[1])
    walking, stepped_on, collapsed = tiles[0, 0], tiles[2, 5], tiles[3, 5]
    assert 0.6 < height(walking) < 0.9
    assert 0.05 < height(collapsed) < 0.5
    # The camera follows the pelvis, and the legs move under it.
    assert np.flatnonzero(walking.any(axis=0)).mean() == pytest.approx(160, abs=25)
    assert np.flatnonzero(stepped_on.any(axis=0)).mean() == pytest.approx(160, abs=25)
    assert (walking != stepped_on).sum() > 0.15 * walking.sum()


def test_a_strip_shows_props_and_scenery_under_the_level_of_the_feet(walker, tmp_path):
    bpy.ops.poise.simulate()
    scenery = walker.poise.scenery = bpy.data.collections.new("Set")
    bpy.context.scene.collection.children.link(scenery)
    boxes = {"deck": (0, 0, -0.05), "step": (0.6, 0, -0.15), "prop": (-0.6, 0, 0.5)}
    for name, place in boxes.items():
        bpy.ops.mesh.primitive_cube_add(size=0.5, location=place)
        box = bpy.context.object
        box.scale.z, box.poise_solid.loose = 0.2, name == "prop"
        scenery.objects.link(box)
        if name == "step":
            box.data.materials.append(bpy.data.materials.new("Green"))
            box.active_material.diffuse_color = (0, 1, 0, 1)
    bpy.context.view_layer.objects.active = walker
    before = scene_state(walker)

    write_strip(tmp_path / "strip.png", [1, 3], toward_camera=(0, -1), zoom=0.8)

    assert scene_state(walker) == before
    pixels = np.asarray(Image.open(tmp_path / "strip.png").convert("RGB"), int)
    assert pixels.shape == (360, 640, 3)
    red, green, blue = pixels[:, :320].transpose(2, 0, 1)
    prop, step = red > 2 * np.maximum(green, blue), green > 1.5 * np.maximum(red, blue)
    assert min(prop.sum(), step.sum()) > 200
    assert np.nonzero(prop)[1].mean() < 120 < 200 < np.nonzero(step)[1].mean()
