"""Bakes files for the command line: one scene in, a .blend and a report out."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import bpy

from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError
from ...physics_core.files.ownership import Results
from ...physics_core.roles.assignment import NotHumanoidError
from ...physics_core.shot import Shot, Take
from .. import properties
from ..animation.playback import live_strips, source_playback
from ..engines import ANY_ENGINE, ENGINES
from ..exporting.film import Reel, reels_of
from ..exporting.formats import export_ends, export_into
from ..host.console import ONE_THREAD, say
from ..host.quiet import quiet
from ..importing.clips import settle_clips
from ..importing.loader import load_file, stood_up
from ..job import Job, finish
from ..pipeline.character import reseeded
from ..pipeline.finishing import show_take
from ..preparing import prepare_saved
from ..preview.render import PREVIEW_ENDS, write_preview
from ..processes.simulation_client import Worker
from ..properties.to_settings import settings_of
from ..report import Report, report_file
from ..scene.cast import cast_of
from ..settings import Settings
from ..takes.upkeep import mend_file
from .arguments import Request
from .clip_choice import each_clip
from .output_names import plan as plan

Read = TypeVar("Read")


class Baked(NamedTuple):
    reports: list[Report]
    """One for each character."""
    files: list[Path]
    notice: str
    """Empty unless a file was in the way, so that these have another name."""


def bake_file(
    path: Path, out_stem: Path, request: Request, progress: Callable[[float], None] | None = None
) -> Baked:
    """Prints what it did, and by default its progress too. The baked scene stays open."""
    armatures, notices = _opened(path, request), list[str]()
    reports: list[Report] = []
    for asked in each_clip(path, armatures, request, notices):
        try:
            jobs = stood_up(path, partial(_prepare_all, armatures, asked, notices), notices)
        except InputError as refusal:
            if request.actions is None:
                raise
            notices.append(f'"{asked.flags["action"]}" is left out. {refusal}')
            continue
        for job in (reseeded(each, n) for n in range(request.variations) for each in jobs):
            started = time.perf_counter()
            take = _simulate(job.shot, progress or _progress(path.name), request.jobs)
            report = finish(job, take, time.perf_counter() - started)
            reports += (replace(report, others=()), *report.others)
    if not reports:
        raise InputError(notices[-1])
    if request.is_library:
        show_take(armatures[0], bpy.data.actions[reports[0].baked_action])
    first = reports[0] = replace(reports[0], notices=(*notices, *reports[0].notices))
    scene = bpy.context.scene
    if _is_imported(path):
        scene.frame_start, scene.frame_end = max(first.frame_start, 0), max(first.frame_end, 0)
        scene.frame_set(first.frame_start)
        for settled in (report for report in reports if report.settled_frames):
            scene.frame_end = max(scene.frame_end, settled.frame_end)
    for walker in (report for report in reports if report.walk):
        scene.frame_start = min(scene.frame_start, max(walker.frame_start, 0))
        scene.frame_end = max(scene.frame_end, walker.frame_end)
    results = _write(reports, path, out_stem, request)
    return Baked(reports, results.written, results.notice)


def read_file(
    path: Path, request: Request, prepare: Callable[[list[Any], Request, list[str]], Read]
) -> tuple[Read, list[str]]:
    """Opens it, and gives what `prepare` makes of the chosen armatures, with any notices."""
    armatures = _opened(path, request)
    notices = settle_clips(path, armatures, request.flags.get("action"))
    return stood_up(path, partial(prepare, armatures, request, notices), notices), notices


def _opened(path: Path, request: Request) -> list[Any]:
    properties.register()
    found = load_file(path)
    mend_file()
    return _choose(found, request)


def _is_imported(path: Path) -> bool:
    return path.suffix.lower() != ".blend"


def _simulate(shot: Shot, progress: Callable[[float], None], jobs: int) -> Take:
    """Uses a worker for what Blender's own process cannot: spawn helpers, or limit its threads."""
    if (shot.effort != "final" or jobs == 1) and ONE_THREAD.items() <= os.environ.items():
        from ...physics_core.simulation import simulate

        return simulate(shot, progress)
    with closing(Worker(shot, jobs)) as worker:
        while worker.running:
            progress(worker.progress)
            time.sleep(0.1)
        return worker.take()


def _choose(armatures: list[Any], request: Request) -> list[Any]:
    """The named armature; or those that play the named action; or the animated ones; or all."""
    if request.armature is not None:
        named = [armature for armature in armatures if armature.name == request.armature]
        if not named:
            known = ", ".join(f'"{armature.name}"' for armature in armatures)
            raise InputError(f'There is no armature "{request.armature}"; use one of {known}.')
        return named
    playing = [(armature, source_playback(armature, None).action) for armature in armatures]
    if wanted := request.flags.get("action"):
        return [a for a, action in playing if action and action.name == wanted] or armatures[:1]
    return [a for a, action in playing if action or _has_motion(a)] or armatures


def _has_motion(armature: Any) -> bool:
    saved = armature.poise
    return bool(saved.action or not kind_of(saved.controller).plays_clip or live_strips(armature))


def _prepare_all(armatures: list[Any], request: Request, notices: list[str]) -> list[Job]:
    """A job for each character's cast. Any other rig, such as a prop's, only gets a notice."""

    def settings_for(armature: Any) -> Settings:
        return request.applied_to(settings_of(armature), armature in armatures)

    request.require_walker([settings_for(armature).controller for armature in armatures])
    jobs, refusals = [], {}
    for armature in dict.fromkeys(cast_of(chosen)[0] for chosen in armatures):
        try:
            jobs.append(prepare_saved(armature, settings_for))
        except NotHumanoidError as refusal:
            refusals[armature] = refusal
    if not jobs:
        raise next(iter(refusals.values()))
    followers = {uid for job in jobs for each in (job, *job.others) for uid in each.follower_uids}
    jobs = [job for job in jobs if job.armature_uid not in followers]
    left = (armature for armature in refusals if armature.session_uid not in followers)
    notices += (f'"{each.name}" is not a humanoid, so it was left as it is.' for each in left)
    props = [uid for job in jobs for uid in job.prop_uids]
    if len(set(props)) < len(props):
        raise InputError(
            "Characters that are simulated apart share a loose prop; "
            "join them under Scene > Characters, or bake one with --armature."
        )
    return jobs


def _progress(name: str) -> Callable[[float], None]:
    """Rewrites one line on a terminal. In a log it adds one only every few seconds."""
    terminal = sys.stdout.isatty()
    shown_at = time.monotonic()

    def show(share: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > (0.1 if terminal else 5.0):
            shown_at = time.monotonic()
            print(f"{name}: simulating {share:4.0%}", end="\r" if terminal else "\n", flush=True)

    return show


def _write(reports: list[Report], clip: Path, out_stem: Path, request: Request) -> Results:
    """Writes and announces every file of a bake, under one stem."""
    names = [r.armature for r in reports] + [prop.object for r in reports for prop in r.props]
    names += (name for report in reports for name in report.followers)
    owners = [bpy.context.scene.objects[name] for name in dict.fromkeys(names)]
    ends = ["blend", "report.json", *(PREVIEW_ENDS if request.preview else ())]
    ends += (end for kind in request.export for end in export_ends(owners, kind))
    libraries = (Path(bpy.path.abspath(library.filepath)) for library in bpy.data.libraries)
    out_stem.parent.mkdir(parents=True, exist_ok=True)
    results = Results(
        out_stem, ends, in_use=filter(None, (clip, request.motion, *request.inputs, *libraries))
    )

    _save(results, reports, request.export)
    for report in reports:
        subject = report.armature if request.actions is None else report.source_action
        subject = subject if request.variations == 1 else f"{subject}, seed {report.seed}"
        say(f"{clip.name}: {subject}: {report.summary()}")
        for notice in report.notices:
            say(f"  {notice}")
    try:
        _export(results, owners, reports, request)
        if request.preview:
            _preview(results, reports[0])
    finally:
        if results.notice:
            say(f"  {results.notice}")
        for path in results.written:
            if not path.name.endswith(".report.json"):
                say(f"  wrote {path}")
    return results


def _save(results: Results, reports: list[Report], exports: tuple[str, ...]) -> None:
    """Writes both files under other names first, so that neither is ever seen half written."""
    text = json.dumps(report_file(reports, exports), indent=1) + "\n"
    # Beside the result, so that the file's relative paths still hold after the rename.
    with results.writing("report.json") as report, results.writing("blend") as blend:
        report.write_text(text, encoding="utf-8")
        try:
            # On a full disk, a compressed save reports success and leaves a truncated file.
            with quiet():
                bpy.ops.wm.save_as_mainfile(filepath=str(blend), copy=True, compress=False)
        except RuntimeError as fault:
            cause, folder = str(fault).strip().removeprefix("Error: "), blend.parent
            raise OSError(f'Cannot write to "{folder}" ({cause}); check its free space.') from fault


def _export(results: Results, owners: list[Any], reports: list[Report], request: Request) -> None:
    if not request.export:
        return
    if bpy.context.mode != "OBJECT":  # The file was saved in that mode.
        bpy.ops.object.mode_set(mode="OBJECT")
    if not request.is_library:
        frames = min(r.frame_start for r in reports), max(r.frame_end for r in reports)
        reels = [Reel.playing(owners, frames)]
    else:
        own = (report for report in reports if report.armature == owners[0].name)
        reels = reels_of([bpy.data.actions[report.baked_action] for report in own])
    for kind in request.export:
        export_into(results, owners, reels, kind, ENGINES.get(request.engine or "", ANY_ENGINE))


def _preview(results: Results, report: Report) -> None:
    actions = bpy.data.actions
    source = None if report.source_action is None else actions[report.source_action]
    armature, take = bpy.data.objects[report.armature], actions[report.baked_action]
    write_preview(armature, source, take, (report.frame_start, report.frame_end), results)
