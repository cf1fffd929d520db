"""Works a real Blender window with pointer and key events, from inside it.

It knows no positions: it moves the pointer down the sidebar and asks Blender what lies under it.
After each stage it prints what it sees, and waits for a line while `test_window.py` photographs it.
"""

import json
import sys
import time
from itertools import product

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

PREFIX = "POISE_STAGE "
LONGEST_BAKE_S = 90
ROW_PIXELS = 20
SCROLLS = (None, "WHEELUPMOUSE", "WHEELDOWNMOUSE")
"""Where to look: at what shows, then at the sidebar's top, then at its bottom."""
drawn = {}
"""The layout of each open Poise panel, as it was last drawn."""


def until(condition):
    deadline = time.monotonic() + LONGEST_BAKE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        yield 0.05


def drawn_at(rig, bone):
    shown = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return shown.matrix_world @ shown.pose.bones[bone].center


class Window:
    """Its methods are generators, which yield the seconds to leave Blender running for."""

    def __init__(self):
        self.window = bpy.context.window_manager.windows[0]
        self.area = next(area for area in self.window.screen.areas if area.type == "VIEW_3D")
        self.sidebar = next(region for region in self.area.regions if region.type == "UI")
        self.row = round(ROW_PIXELS * bpy.context.preferences.system.ui_scale)
        self.headers, self.buttons, self.clicks = {}, {}, 0
        for name in dir(bpy.types):
            if name.startswith("POISE_PT_"):
                getattr(bpy.types, name).remove(_note_layout)
                getattr(bpy.types, name).append(_note_layout)

    def open_sidebar(self):
        yield from self.press("ESC")  # The splash screen.
        if not self.area.spaces[0].show_region_ui:
            yield from self.press("N")
        yield from self.redraw()
        self.sidebar.active_panel_category, self.clicks = "Poise", 1
        yield from self.redraw()

    def look_at(self, point):
        space = self.area.spaces[0]
        space.overlay.show_cursor = space.overlay.show_text = space.show_gizmo_navigate = False
        space.region_3d.view_location = point.x + 0.2, point.y + 0.3, point.z
        space.region_3d.view_distance = 3.3
        yield 0.2

    def pixel_of(self, point):
        view = self.area.regions[-1]
        x, y = location_3d_to_region_2d(view, view.data, point)
        return round(view.x + x), round(view.y + y)

    def drag(self, at, by, seconds, meanwhile=()):
        """A flick, if it takes no time. `meanwhile` is done before letting go."""
        yield from self._move(*at)
        self.window.event_simulate("LEFTMOUSE", "PRESS", x=at[0], y=at[1])
        steps, self.clicks = max(round(seconds / 0.03), 2), self.clicks + 1
        for step in range(1, steps + 1):
            x, y = (start + gone * step // steps for start, gone in zip(at, by, strict=True))
            self.window.event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
            if seconds:
                yield 0.03
        yield from meanwhile
        self.window.event_simulate("LEFTMOUSE", "RELEASE", x=x, y=y)
        yield from self.redraw()

    def drag_marker(self, name, pixels):
        area = next(each for each in self.window.screen.areas if each.type == "DOPESHEET_EDITOR")
        view, frame = area.regions[-1], bpy.context.scene.timeline_markers[name].frame
        x, _ = view.view2d.view_to_region(frame, 0, clip=False)
        at = view.x + x, view.y + self.row * 4 // 3
        yield from self._move(*at)
        yield from self._tap("LEFTMOUSE", *at)
        yield 0.5  # Or it would be a double click.
        yield from self.drag(at, (pixels, 0), 0.2)

    def press(self, key, **modifiers):
        """With the pointer over the 3D view."""
        at = self.area.x + self.area.width // 4, self.area.y + self.area.height // 8
        yield from self._move(*at)
        yield from self._tap(key, *at, **modifiers)

    def click(self, wanted):
        """The button whose Python command or data path has this in it."""
        for scroll, share in product(SCROLLS, (0.3, 0.65)):
            yield from self._scroll(scroll)
            for at in (*self.buttons.get(wanted, ()), *self._column(share, self.row * 3 // 4)):
                yield from self._move(*at)
                if wanted in self._hovered():
                    self.buttons[wanted], self.clicks = [at], self.clicks + 1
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
        foot = min(each.y for each in self.window.screen.areas)  # With the timeline.
        height = area.y + area.height - foot
        facts = {
            "stage": stage,
            "panels": {name: list(_texts(layout)) for name, layout in drawn.items()},
            "objects": bpy.context.scene.objects.keys(),
            "actions": bpy.data.actions.keys(),
            "markers": [marker.name for marker in bpy.context.scene.timeline_markers],
            "overlays": [name for name in ("shapes", "ghost") if getattr(view, name)],
            "busy": self.is_busy(),
            "view": [self.window.x + area.x, self.window.y + foot, area.width, height],
        }
        if rig:
            facts |= {
                "pushes": [[push.name, push.frame] for push in rig.poise.pushes],
                "hits": [[hit.body, hit.frame, hit.force_n] for hit in rig.poise.hits],
                "pins": [pin.body for pin in rig.poise.pins],
                "playing": rig.animation_data.action and rig.animation_data.action.name,
                "hips": list(drawn_at(rig, "Hips")),
                "arm": list(drawn_at(rig, "LeftForeArm")),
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
