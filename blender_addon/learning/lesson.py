"""Reads what a character is to learn: its ragdoll and its clip, just as a bake would have them."""

from dataclasses import replace
from typing import Any, NamedTuple

from ...physics_core.controllers import kind_of
from ...physics_core.shot import Shot
from ..animation.playback import source_playback
from ..preparing import SettingsFor, prepare
from ..properties.to_settings import settings_of
from ..rigs.reader import require_rig
from ..rigs.validation import require_two_legs
from ..scene.cast import cast_of
from ..settings import Settings


class Lesson(NamedTuple):
    shot: Shot
    clip_name: str
    notices: tuple[str, ...]


def read_lesson(armature: Any, settings_for: SettingsFor = settings_of) -> Lesson:
    """Changes nothing. The whole cast is read, because its lead decides the frames and scale."""

    def undirected(member: Any) -> Settings:
        settings = settings_for(member)
        walks = member != armature and not kind_of(settings.controller).plays_clip
        return replace(
            settings,
            controller=settings.controller if walks else "pd",  # Which needs no policy.
            pushes=(),
            hits=(),
            arrows=(),
            pins=(),
            controls=None,
            animated=(),
            loop=False,
            span=None,
            scenery=None,
            auto_scenery=False,
            use_fields=False,
        )

    require_rig(armature)
    lead = cast_of(armature)[0]
    whole = prepare(lead, undirected(lead), undirected)
    own = next(job for job in (whole, *whole.others) if job.armature_uid == armature.session_uid)
    require_two_legs(armature, own.source.roles, "learned")
    action = source_playback(armature, settings_for(armature).action).action
    shot = replace(own.shot, others=(), gravity_m_s2=whole.shot.gravity_m_s2)
    return Lesson(shot, (action or armature).name, own.source.notices)
