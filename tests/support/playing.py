"""Plays a live session against a made-up clock, and notes what the viewport would draw."""

import bpy
import numpy as np

from poise.blender_addon.live.session import Session
from waiting import wait_until


def drawn(owner):
    """The evaluated places of an armature's bones, or of an object."""
    shown = owner.evaluated_get(bpy.context.evaluated_depsgraph_get())
    heads = (
        [bone.head for bone in shown.pose.bones] if shown.pose else [shown.matrix_world.col[3] * 0]
    )
    return np.array([shown.matrix_world @ head.xyz for head in heads])


class Playing:
    def __init__(self, armature, *watched):
        self.session, self._watched = Session(armature), (armature, *watched)
        self._now_s, self.seen = 0.0, {}
        """By frame."""

    def __enter__(self):
        return self.play(1)

    def __exit__(self, *_):
        self.session.close()

    def play(self, frames, each=lambda share: None, is_editing=False):
        """`each` is called before every frame, with how far along it is."""
        for index in range(frames):
            each((index + 1) / frames)
            wait_until(lambda: self._tick(is_editing))
            self.seen[self.session.frame_number] = np.vstack(list(map(drawn, self._watched)))
        return self

    def pull(self, body, by, frames=15):
        place = self.place(body)
        self.play(frames, lambda share: setattr(self.session, "hand", (0, place, share * by)))
        self.session.hand = None

    def place(self, body):
        return self.session.figures[0].place(body)

    def _tick(self, is_editing):
        if not self.session.worker.is_busy:
            self._now_s += 0.5 / bpy.context.scene.render.fps
        return self.session.tick(self._now_s, is_editing)
