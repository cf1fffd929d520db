"""Reads what a character is to learn: its ragdoll and its clip, just as a bake would have them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from ...physics_core.shot import Shot
from ..cast import cast_of
from ..playback import source_playback
from ..preparing import SettingsFor, prepare
from ..reading import require_rig
from ..saved import settings_of
from ..settings import Settings
from ..source_checks import require_two_legs


class Lesson(NamedTuple):
    shot: Shot
    clip_name: str
    notices: tuple[str, ...]


def read_lesson(armature: Any, settings_for: SettingsFor = settings_of) -> Lesson:
    """Changes nothing. The whole cast is read, because its lead decides the frames and scale."""

    def undirected(member: Any) -> Settings:
        settings = settings_for(member)
        walks = member != armature and settings.controller == "simbicon"
        return replace(
            settings,
            controller="simbicon" if walks else "pd",  # Which needs no policy.
            pushes=(),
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
