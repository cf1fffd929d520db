"""Runs inside a Blender that has a window, and works the panel with pointer and key events.

It knows no positions: it moves the pointer down the sidebar and asks Blender what lies under it.
After each stage it prints what it sees, and waits for a line while `test_window.py` photographs it.
"""

import json
import os
import signal
import sys
import time
import traceback
from itertools import product
from pathlib import Path

import bpy

PREFIX = "POISE_STAGE "
LONGEST_BAKE_S = 120
ROW_PIXELS = 20
SCROLLS = (None, "WHEELUPMOUSE", "WHEELDOWNMOUSE")
"""Where to look: at what shows, then at the sidebar's top, then at its bottom."""
drawn = {}
"""The layout of each open Poise panel, as it was last drawn."""


def session():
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
    deadline = time.monotonic() + LONGEST_BAKE_S
    while window.is_busy() and time.monotonic() < deadline:
        yield 0.2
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

    def until(condition):
        deadline = time.monotonic() + LONGEST_BAKE_S
        while not condition() and time.monotonic() < deadline:
            yield 0.2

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


class Window:
    """Its methods are generators, which yield the seconds to leave Blender running for."""

    def __init__(self):
        self.window = bpy.context.window_manager.windows[0]
        self.area = next(area for area in self.window.screen.areas if area.type == "VIEW_3D")
        self.sidebar = next(region for region in self.area.regions if region.type == "UI")
        self.row = round(ROW_PIXELS * bpy.context.preferences.system.ui_scale)
        self.headers = {}
        for name in dir(bpy.types):
            if name.startswith("POISE_PT_"):
                getattr(bpy.types, name).append(_note_layout)

    def open_sidebar(self):
        yield from self.press("ESC")  # The splash screen.
        yield from self.press("N")
        yield from self.redraw()
        self.sidebar.active_panel_category = "Poise"
        yield from self.redraw()

    def press(self, key, **modifiers):
        """With the pointer over the 3D view."""
        at = self.area.x + self.area.width // 4, self.area.y + self.area.height // 8
        yield from self._move(*at)
        yield from self._tap(key, *at, **modifiers)

    def click(self, wanted):
        """The button whose Python command or data path has this in it."""
        for scroll, share in product(SCROLLS, (0.3, 0.65)):
            yield from self._scroll(scroll)
            for at in self._column(share, self.row * 3 // 4):
                yield from self._move(*at)
                if wanted in self._hovered():
                    yield from self._tap("LEFTMOUSE", *at)
                    return
        raise LookupError(f"The sidebar has no {wanted}.")

    def toggle(self, panel):
        """Blender cannot name a header, so this tries each spot that is no button."""
        yield from self.redraw()
        before = set(drawn)
        for scroll in SCROLLS:
            yield from self._scroll(scroll)
            for at in (*self.headers.get(panel, ()), *self._column(0.65, self.row)):
                yield from self._move(*at)
                if self._hovered():
                    continue
                yield from self._tap("LEFTMOUSE", *at)
                changed = before ^ set(drawn)
                if panel in changed:
                    self.headers[panel] = [at]
                    return
                if changed:
                    yield from self._tap("LEFTMOUSE", *at)
        raise LookupError(f"The sidebar has no header of {panel}.")

    def is_busy(self):
        return bpy.types.POISE_OT_simulate.running is not None

    def redraw(self):
        drawn.clear()
        self.sidebar.tag_redraw()
        yield 0.02
        yield 0.02

    def show(self, stage, rig, **seen_before):
        yield 0.3
        yield from self.redraw()
        view, area = bpy.context.scene.poise_view, self.area
        facts = {
            "stage": stage,
            "panels": {name: list(_texts(layout)) for name, layout in drawn.items()},
            "pushes": [[push.name, push.frame] for push in rig.poise.pushes],
            "objects": bpy.context.scene.objects.keys(),
            "actions": bpy.data.actions.keys(),
            "playing": rig.animation_data.action.name,
            "hips": list(rig.matrix_world @ rig.pose.bones["Hips"].head),
            "markers": [marker.name for marker in bpy.context.scene.timeline_markers],
            "overlays": [name for name in ("shapes", "ghost") if getattr(view, name)],
            "busy": self.is_busy(),
            "view": [self.window.x + area.x, self.window.y + area.y, area.width, area.height],
        }
        print(f"\n{PREFIX}{json.dumps(facts | seen_before)}", flush=True)
        sys.stdin.readline()

    def _column(self, share, step):
        bar = self.sidebar
        x, top = bar.x + round(share * bar.width), bar.y + bar.height
        return [(x, y) for y in range(top - 2 * self.row, bar.y, -step)]

    def _scroll(self, wheel):
        if wheel:
            at = self._column(0.1, self.row)[0]
            yield from self._move(*at)
            for _ in range(15):
                self.window.event_simulate(wheel, "PRESS", x=at[0], y=at[1])
            yield from self.redraw()

    def _move(self, x, y):
        self.window.event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
        yield 0
        yield 0

    def _tap(self, key, x, y, **modifiers):
        for value in ("PRESS", "RELEASE"):
            self.window.event_simulate(key, value, x=x, y=y, **modifiers)
            yield 0.02
        yield from self.redraw()

    def _hovered(self):
        """What Blender's own Copy Python Command or Copy Data Path gives; "" over no button."""
        with bpy.context.temp_override(window=self.window, area=self.area, region=self.sidebar):
            for copy in (bpy.ops.ui.copy_python_command_button, bpy.ops.ui.copy_data_path_button):
                if copy.poll() and copy() == {"FINISHED"}:
                    return bpy.context.window_manager.clipboard
        return ""


def _note_layout(panel, context):
    drawn[type(panel).__name__] = panel.layout.introspect()


def _texts(items):
    for item in items:
        if item.get("draw_string"):
            yield item["draw_string"]
        yield from _texts(item.get("items", ()))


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
