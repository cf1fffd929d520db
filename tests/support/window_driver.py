"""Runs inside a Blender that has a window: what an animator does there, stage by stage."""

import os
import signal
import sys
import traceback
from pathlib import Path

import bpy
from mathutils import Vector

sys.path.append(str(Path(__file__).parent))
from window_pointer import Window, drawn_at, until


def session():
    for flow in os.environ.get("POISE_FLOWS", "panel first_hit live").split():
        yield from globals()[flow]()


def panel():
    window = Window()
    rig, scene = bpy.data.objects["Mannequin"], bpy.context.scene
    yield from window.open_sidebar()
    yield from window.show("opened", rig)

    yield from window.toggle("POISE_PT_direct")
    yield from window.toggle("POISE_PT_pushes")
    yield from window.click("poise.add_push")
    yield from window.show("pushed", rig)
    yield from window.toggle("POISE_PT_direct")

    busy = False
    for seconds in window.click("poise.simulate"):  # The bake may end before the picture is taken.
        yield seconds
        busy |= window.is_busy()
    yield from window.show("running", rig, busy=busy)
    yield from until(lambda: not window.is_busy())
    scene.frame_set(rig.poise.pushes[0].frame + 14)
    yield from window.show("take", rig)
    yield from window.click("poise.show(take=False")
    yield from window.show("source", rig)
    yield from window.click("poise.show(take=True")
    yield from window.show("take again", rig)

    yield from window.toggle("POISE_PT_review")
    yield from window.toggle("POISE_PT_overlays")
    for switch in ("shapes", "ghost", "centre", "support"):
        yield from window.click(f"poise_view.{switch}")
    yield from window.show("overlays", rig)
    yield from window.toggle("POISE_PT_review")

    yield from window.press("DEL")  # Add Push left the arrow selected.
    bpy.context.view_layer.objects.active = rig
    yield from window.toggle("POISE_PT_direct")  # Pushes is still open inside it.
    yield from window.show("deleted", rig)
    yield from window.click("poise.simulate")
    yield from window.show("refused", rig)

    for group in ("direct", "setup", "scene"):
        yield from window.toggle(f"POISE_PT_{group}")
    yield from window.show("groups", rig)

    rig.poise.pushes.clear()
    yield from interruptions(window)


def interruptions(window):
    """What an animator may do while a simulation runs. Undo frees the rig, so it goes by name."""

    def start(hold=False):
        bpy.context.view_layer.objects.active = bpy.data.objects["Mannequin"]
        with bpy.context.temp_override(window=window.window, area=window.area):
            bpy.ops.ed.undo_push()
            bpy.ops.poise.simulate("INVOKE_DEFAULT", True)
        worker = bpy.types.POISE_OT_simulate.running.worker
        if hold:  # It stands for a long simulation.
            os.kill(worker.pid, signal.SIGSTOP)
        return worker

    def show(stage, **seen):
        yield from window.show(stage, bpy.data.objects["Mannequin"], **seen)

    worker = start(hold=True)
    bpy.context.preferences.filepaths.auto_save_time = 1  # Minutes.
    autosaves = Path(bpy.app.tempdir).parent.glob
    yield from until(lambda: any(autosaves("*autosave.blend")))
    yield from show("long", autosaved=any(autosaves("*autosave.blend")))
    yield from window.press("ESC")
    yield from show("escaped", folder=worker.folder.exists())

    bpy.data.objects["Mannequin"].animation_data.action = bpy.data.actions["Walk"]
    bpy.ops.object.select_all(action="DESELECT")
    bpy.context.scene.collection.objects.link(empty := bpy.data.objects.new("Empty", None))
    empty.select_set(True)
    worker = start(hold=True)
    yield from window.press("D", shift=True)
    os.kill(worker.pid, signal.SIGCONT)
    yield from until(lambda: not worker.running)
    yield 1.0
    yield from show("duplicating", modal=[op.bl_idname for op in window.window.modal_operators])
    yield from window.press("RET")
    yield from until(lambda: not window.is_busy())
    yield from show("duplicated")
    yield from window.press("Z", ctrl=True)
    yield from show("undone")

    worker = start(hold=True)
    bpy.ops.wm.revert_mainfile()
    yield 0.2
    window = Window()
    yield from show("reopened", folder=worker.folder.exists())


def first_hit():
    bpy.ops.wm.read_homefile(use_empty=True)
    yield 0.2
    window = Window()
    yield from window.drag((window.area.width // 2, window.area.y - 1), (0, 60), 0.1)
    yield from window.open_sidebar()
    yield from window.click("poise.add_demo")
    rig, scene = bpy.data.objects["Mannequin"], bpy.context.scene
    rig.poise.pushes[0].enabled, rig.poise.pushes[0].arrow.hide_viewport = False, True
    scene.frame_set(40)
    yield from window.look_at(drawn_at(rig, "Hips"))
    yield from window.click("poise.place_hit")
    yield from window.drag(window.pixel_of(drawn_at(rig, "Spine1")), (-170, 20), 0.2)
    yield from window.click("poise.simulate")
    yield from until(lambda: rig.poise.result.take_action)
    scene.frame_set(49)
    yield from window.show("first hit", rig, clicks=window.clicks)

    def updated(stage, take):
        yield from until(lambda: rig.poise.result.take_action.session_uid != take)
        yield from window.show(stage, rig)

    yield from window.click("auto_update")
    arrow, take = rig.poise.hits[0].arrow, rig.poise.result.take_action.session_uid
    tip = arrow.matrix_world @ Vector((0, 0, arrow.empty_display_size))
    yield from window.drag(window.pixel_of(tip), (-70, 0), 0.2)
    yield from updated("aimed", take)
    take = rig.poise.result.take_action.session_uid
    yield from window.drag_marker(arrow.name, 30)
    yield from updated("retimed", take)


def live():
    bpy.ops.wm.read_homefile(use_empty=True)
    yield 0.2
    window = Window()
    yield from window.open_sidebar()
    yield from window.click("poise.add_demo")
    rig, scene = bpy.data.objects["Mannequin"], bpy.context.scene
    bpy.data.objects.remove(rig.poise.pushes[0].arrow)
    rig.poise.pushes.clear()
    rig.animation_data.action = None  # It stands.
    bpy.context.view_layer.objects.active = rig
    sessions = sys.modules[bpy.types.POISE_OT_live.__module__].Session
    yield from window.look_at(drawn_at(rig, "Hips"))

    def show(stage, **seen):
        rig = bpy.data.objects.get("Mannequin")
        yield from window.show(stage, rig, live=sessions.current is not None, **seen)

    def go_live():
        bpy.context.view_layer.objects.active = bpy.data.objects["Mannequin"]
        yield from window.click("poise.live(")
        yield from until(lambda: sessions.current.frame_number > 5)

    def pull(**held):
        hand = drawn_at(bpy.data.objects["Mannequin"], "LeftForeArm")
        yield from window.drag(window.pixel_of(hand), (190, 130), 1.0, **held)

    yield from show("before live")
    yield from go_live()
    yield from pull(meanwhile=show("pulled"))
    yield from window.drag(window.pixel_of(drawn_at(rig, "Spine1")), (-110, 0), 0)
    yield 0.7
    seen = [(sessions.current.frame_number, list(drawn_at(rig, "Head")))]
    yield from window.click("poise.record")
    yield from until(lambda: rig.poise.result.take_action)
    scene.frame_set(seen[0][0])
    yield from show("recorded", seen=seen[0][1], baked=list(drawn_at(rig, "Head")))

    yield from go_live()
    yield from pull()
    yield from window.press("ESC")
    yield from show("left")
    yield from go_live()
    yield from window.press("Z", ctrl=True)
    yield 1.0
    yield from show("undone in live")
    os.kill(sessions.current.worker.pid, signal.SIGKILL)
    yield from until(lambda: sessions.current is None)
    yield from show("killed")
    yield from go_live()
    with bpy.context.temp_override(window=window.window, area=window.area):
        bpy.ops.object.select_all(action="DESELECT")
        bpy.data.objects["Mannequin"].select_set(True)
        bpy.ops.ed.undo_push()
    yield from window.press("DEL")
    yield from until(lambda: sessions.current is None)
    yield from show("rig deleted")
    yield from window.press("Z", ctrl=True)
    yield from show("rig back")
    yield from go_live()
    bpy.ops.wm.read_homefile(use_empty=True)
    yield 0.5
    window = Window()
    yield from show("other file")


def _advance(steps):
    try:
        return next(steps)
    except StopIteration:
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    STEPS = session()
    bpy.app.timers.register(lambda: _advance(STEPS), first_interval=1, persistent=True)
