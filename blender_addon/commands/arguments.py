"""The command line's grammar."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

from ...physics_core.controllers import kind_of
from ...physics_core.cores import all_cores
from ...physics_core.declaring import Setting, declared
from ...physics_core.directing import HIT_KINDS
from ...physics_core.errors import InputError, require, require_known
from ...physics_core.gait_files import GAITS
from ...physics_core.ragdoll_edits import load_edits
from ...physics_core.skeleton import ROLES
from ...physics_core.storage.presets import muscle_styles
from ...physics_core.training.plan import METHODS, Plan
from ..engines import ENGINES
from ..host.policy_cache import DEMO
from ..host.typed_paths import typed_path
from ..settings import EXPORT_FORMATS, WALK_S, ArrowHit, ArrowPush, Settings, WalkSettings
from . import flag_types as values
from .pack_flags import PackRequest, add_pack_flags, pack_request

_SHARED = ("frames", "span", *(name for name, each in declared(Settings).items() if each.shared))
"""The flags that are about a whole simulation, and not about one character in it."""
_WALK_FLAGS = {
    "gait": "--gait",
    **{name: f"--{each.flag}" for name, each in declared(WalkSettings).items() if each.flag},
    "curve": "--curve",
    "mark": "--mark",
}
_STEERING = ("heading_rad", "curve")
"""The walk flags that a policy takes too."""
_TYPES = {"time_scale": values.time_scale, "heading_rad": values.degrees}
"""The numbers that are not typed just as their settings hold them."""
_JOBS: Any = {"type": values.count, "metavar": "N", "help": "processes; default: all cores"}
"""The flag `--jobs`, less its default."""


@dataclass(frozen=True)
class Request:
    """One `poise bake`."""

    inputs: tuple[Path, ...]
    out: Path
    armature: str | None
    jobs: int
    preview: bool
    flags: dict[str, Any]
    """The fields of `Settings` that were given."""
    export: tuple[str, ...] = ()
    """Some of `EXPORT_FORMATS`."""
    walk_flags: dict[str, Any] = field(default_factory=dict)
    """The fields of `WalkSettings` that were given."""
    time_limit_s: float | None = None
    """For each input."""
    motion: Path | None = None
    actions: str | None = None
    """A pattern for the clips of a library."""
    engine: str | None = None
    variations: int = 1
    """How many seeds to bake."""

    @property
    def is_library(self) -> bool:
        return self.actions is not None or self.variations > 1

    def of_action(self, name: str | None) -> Request:
        return replace(self, flags=self.flags | {"action": name})

    def applied_to(self, saved: Settings, chosen: bool = True) -> Settings:
        """A character that was not chosen, but joins one that was, takes only the shared flags."""
        if not chosen:
            return replace(saved, **{k: v for k, v in self.flags.items() if k in _SHARED})
        walks = not kind_of(self.flags.get("controller", saved.controller)).plays_clip
        if walks and "seconds" in self.walk_flags:
            saved = replace(saved, frames=None)
        elif walks and "frames" not in self.flags:  # `WALK_S` is no range that was given.
            saved = replace(saved, settle=saved.settles)
        for name, kind in (("pushes", ArrowPush), ("hits", ArrowHit)):
            if name in self.flags:
                kept = tuple(arrow for arrow in saved.arrows if not isinstance(arrow, kind))
                saved = replace(saved, arrows=kept)
        if not self.flags.get("use_arrows", True):
            saved = replace(saved, arrows=(), mark=None)
        if "mark" in self.walk_flags:
            saved = replace(saved, mark=self.walk_flags["mark"])
        if "intensity" in self.flags:
            saved = replace(saved, use_intensity_keys=False)
        if "assist" in self.flags:
            saved = replace(saved, use_assist_keys=False)
        bones = dict(saved.bones) | dict(self.flags.get("bones", ()))
        controls = dict(saved.control_bones) | dict(self.flags.get("control_bones", ()))
        given = replace(saved, **self.flags, walk=self._walk(saved))
        return replace(given, bones=tuple(bones.items()), control_bones=tuple(controls.items()))

    def require_walker(self, controllers: Collection[str]) -> None:
        """Refuses flags that none of these controllers would heed."""
        kinds = list(map(kind_of, controllers))
        for name in self.walk_flags if all(kind.plays_clip for kind in kinds) else ():
            flag = _WALK_FLAGS[name]
            if name == "mark" and any(kind.tracks for kind in kinds):
                continue
            if not any(kind.steerable for kind in kinds):
                policy = ", or a --policy that steers" if name in _STEERING else ""
                raise InputError(f"{flag} is for a walk; add --controller simbicon{policy}.")
            if name not in _STEERING:
                raise InputError(
                    f"{flag} is for a walk with no clip; steer a policy with --heading or --curve."
                )

    def _walk(self, saved: Settings) -> WalkSettings:
        given = dict(self.walk_flags)
        # A .blend that was set up for a walk has the scene's range, as it does in the panel.
        if kind_of(saved.controller).plays_clip:
            given.setdefault("seconds", WALK_S)
        if "gait" in given:
            given["gait_fault"] = ""
        if "speed_m_s" in given:
            given["use_speed_keys"] = False
        if "heading_rad" in given:
            given = {"curve": None, "mark": None, "use_heading_keys": False} | given
        return replace(saved.walk, **given)


@dataclass(frozen=True)
class ExamplesRequest:
    """One `poise examples`."""

    out: Path


@dataclass(frozen=True)
class BatchRequest:
    """One `poise batch`. A field that is None leaves it to the job file."""

    job_file: Path
    out: Path | None = None
    jobs: int = 1
    time_limit_s: float | None = None
    shard: tuple[int, int] = (1, 1)
    """Which, counting from 1, of how many."""
    scheduler: str | None = None
    redo: bool = False
    dry_run: bool = False
    summary_only: bool = False


@dataclass(frozen=True)
class TrainRequest:
    """One `poise train`."""

    reading: Request
    """The input, if one is named, and the flags that choose its character and clip."""
    out: Path
    plan: Plan
    python: str | None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


def parse(
    argv: Sequence[str],
) -> Request | ExamplesRequest | BatchRequest | PackRequest | TrainRequest:
    try:
        given = vars(_parser().parse_args(argv))
    except argparse.ArgumentError as fault:
        command = argv[0] if {"examples", "batch", "pack", "train"} & {*argv[:1]} else "bake"
        cause = str(fault)
        raise InputError(f"{cause[0].upper()}{cause[1:]}; see `poise {command} --help`.") from None
    if given["command"] == "examples":
        return ExamplesRequest(given["out"])
    if given["command"] == "batch":
        return BatchRequest(**{f.name: given[f.name] for f in fields(BatchRequest)})
    if given["command"] == "pack":
        return pack_request(given)
    if given["command"] == "train":
        return _train_request(given)
    flags = _settings_in(given)
    if given["gait"] is not None:
        given["gait"] = values.gait(given["gait"])
    require(
        given["action"] is None or given["actions"] is None,
        "--action and --actions both choose the clips; give one of them.",
    )
    if given["frames"] and given["seconds"] is not None:
        raise InputError("--frames and --seconds both set the length; give one of them.")
    request = Request(
        tuple(given["inputs"]),
        given["out"],
        given["armature"],
        given["jobs"],
        given["preview"],
        flags,
        _exports(given),
        {name: given[name] for name in _WALK_FLAGS if given[name] is not None},
        given["time_limit_s"],
        given["motion"],
        given["actions"],
        given["engine"],
        given["variations"],
    )
    request.require_walker([flags.get("controller", "simbicon")])  # A .blend may have it saved.
    settings = request.applied_to(Settings())  # Refuses bad values before any file is opened.
    require(
        kind_of(settings.controller).plays_clip or not (settings.loop or settings.span),
        "A walk has no clip to return to, and so no Loop or part; leave out --loop and --simulate.",
    )
    return request


def _exports(given: dict[str, Any]) -> tuple[str, ...]:
    formats = given["export"] or ([ENGINES[given["engine"]].format] if given["engine"] else [])
    require(
        (given["actions"] is None and given["variations"] == 1) or "bvh" not in formats,
        "A BVH file holds one clip; export the takes of --actions or --variations as fbx or glb.",
    )
    return tuple(dict.fromkeys(formats))


def _train_request(given: dict[str, Any]) -> TrainRequest:
    # Taken out first, because "resume" and "seed" mean other things to `Settings`.
    own = "minutes", "method", "heading", "resume", "jobs", "seed"
    plan = Plan(**{name: given.pop(name) for name in own})
    inputs, out = (given["input"],) if given["input"] else (), given["out"]
    reading = Request(inputs, out.parent, given["armature"], 1, False, _settings_in(given))
    reading.applied_to(Settings())
    return TrainRequest(reading, out, plan, given["python"])


def _settings_in(given: dict[str, Any]) -> dict[str, Any]:
    flags = {f.name: given[f.name] for f in fields(Settings) if given.get(f.name) is not None}
    if flags.get("time_scale") == values.AUTO:
        flags["time_scale"] = None
    if flags.get("loop") is False:
        flags["keep_closed"] = False
    for role, _ in flags.get("bones", ()):
        require_known("role", role, ROLES)
    if "muscles" in flags:
        flags["muscles"] = muscle_styles()[flags["muscles"]]
    if "ragdoll" in flags:
        flags["ragdoll"] = load_edits(flags["ragdoll"])
    flags |= {name: tuple(flags[name]) for name in ("pushes", "hits") if name in flags}
    if "policy" in flags:
        if not kind_of(controller := flags.setdefault("controller", "learned")).runs_policy:
            raise InputError(
                f"--policy is for the learned controller, not {controller}; "
                "leave out --policy or --controller."
            )
        flags["policy"] = values.policy(flags["policy"])
    return flags


def parse_bake(argv: Sequence[str]) -> Request:
    """Takes what follows `poise bake`."""
    request = parse(["bake", *argv])
    assert isinstance(request, Request)
    return request


@cache
def bake_flags() -> tuple[str, ...]:
    """The long flags of `poise bake`, without their dashes."""
    bake = _Parser(add_help=False)
    _add_bake_flags(bake)
    return tuple(re.findall(r"--([\w-]+)", bake.format_usage()))


@cache
def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="poise", description="Physics-based character animation for Blender.")
    commands = parser.add_subparsers(dest="command", required=True)
    bake = commands.add_parser(
        "bake",
        help="simulate clips and bake them to keyframes",
        description="Writes DIR/STEM.blend and DIR/STEM.report.json for each input. "
        "Settings saved in a .blend apply, and flags replace them.",
        epilog="Exit status: 0 baked (a fall is a result), 2 bad input, 1 anything else.",
        allow_abbrev=False,
    )
    _add_bake_flags(bake)
    batch = commands.add_parser(
        "batch",
        help="bake every clip of a job file with every variation",
        description="Bakes the jobs that are not done yet, and writes summary.csv and "
        "summary.html beside the takes.",
        epilog=bake.epilog,
        allow_abbrev=False,
    )
    _add_batch_flags(batch)
    pack = commands.add_parser(
        "pack",
        help="bake a game's set of hit reactions into one file",
        description="Writes the job file DIR/STEM_pack.toml and runs it. That gives one FBX or "
        "glTF with a named clip for each hit, and a contact sheet.",
        epilog=bake.epilog,
        allow_abbrev=False,
    )
    add_pack_flags(pack)
    pack.add_argument("--jobs", **_JOBS, default=all_cores())
    train = commands.add_parser(
        "train",
        help="learn a clip, for unassisted bakes with --policy",
        description="Trains a policy for one character's clip, and writes a checkpoint and a "
        "learning curve beside it. It needs the learn extra. Ctrl-C saves and stops.",
        epilog="Exit status: 0 trained, 2 bad input, 1 anything else.",
        allow_abbrev=False,
    )
    _add_train_flags(train)
    commands.add_parser(
        "examples",
        help="write the manual's shots as .blend files",
        description="Writes a .blend for each example shot, ready to open and simulate. "
        "Only Poise's own examples that have not been edited are replaced.",
    ).add_argument("out", type=typed_path, metavar="DIR", help="folder for the files")
    return parser


def _add_bake_flags(bake: argparse.ArgumentParser) -> None:
    add = bake.add_argument
    add(
        "inputs",
        nargs="*",
        type=typed_path,
        metavar="INPUT",
        help="a .blend, .bvh, .fbx, .glb or .gltf file, a folder of them, or a glob",
    )
    add("--out", required=True, type=typed_path, metavar="DIR", help="folder for the results")
    add("--armature", type=values.name, metavar="NAME", help="default: every animated character")
    _add_character_flags(bake)
    add(
        "--motion", type=values.motion, metavar="FILE", help="put this file's clip on the character"
    )
    add(
        "--actions",
        type=values.name,
        metavar="PATTERN",
        help="bake every clip whose name matches, as '*' or 'Walk*', into one library",
    )
    _add_declared(bake, Settings)
    add(
        "--variations",
        type=values.count,
        default=1,
        metavar="N",
        help="bake this many takes, each with the next seed",
    )
    add(
        "--mark",
        type=values.mark,
        metavar="OBJECT|X,Y[,DEG]",
        help="where a reaction ends or a walk stops, in Blender units; a reaction may also face "
        "DEG anticlockwise from X",
    )
    add(
        "--simulate",
        dest="span",
        type=values.frames,
        metavar="A:B",
        help="simulate only these frames, and keep the source on the others",
    )
    add("--policy", metavar=f"FILE|{DEMO}", help="a trained policy; implies --controller learned")
    add(
        "--push",
        dest="pushes",
        action="append",
        type=values.push,
        metavar="T:ROLE:X,Y,Z:DURATION",
        help="seconds from the first baked frame, newtons along world axes; may be repeated; "
        "may end with @OUTCOME or @WAY",
    )
    add(
        "--hit",
        dest="hits",
        action="append",
        type=values.hit,
        metavar="T:KIND:X,Y,Z[:ROLE]",
        help="seconds from the first baked frame, the kind, and the way that it travels along "
        "world axes, or else a side such as front-left; may be repeated; may end with @STRENGTH, "
        f"@OUTCOME or @WAY; kinds: {', '.join(HIT_KINDS)}",
    )
    add(
        "--export",
        action="extend",
        type=values.formats,
        default=[],
        metavar=",".join(EXPORT_FORMATS),
        help="also write the take in these formats",
    )
    add(
        "--engine",
        type=partial(values.tidy, "engine"),
        choices=tuple(ENGINES),
        help="export as this engine wants it, by default in its own format",
    )
    _add_process_flags(bake, "none")
    add(
        "--preview",
        action=argparse.BooleanOptionalAction,
        default=False,
        help="also render a video and a contact sheet",
    )
    _add_walk_flags(bake)


def _add_declared(command: Any, record: type, trains: bool = False) -> None:
    """The flags of a dataclass's settings: those that `poise train` has too, or else the rest."""
    for name, each in declared(record).items():
        if not each.flag or each.trains != trains:
            continue
        add = partial(command.add_argument, f"--{each.flag}", dest=name, help=_help(each))
        if each.kind is bool:
            add(action=argparse.BooleanOptionalAction)
        elif each.options:
            add(type=partial(values.tidy, each.flag), choices=tuple(each.options))
        else:
            number = values.whole if each.kind is int else values.number
            add(type=_TYPES.get(name, number), metavar=each.metavar)


def _help(setting: Setting) -> str:
    def clause(sentence: str) -> str:
        return sentence[:1].lower() + sentence[1:]

    options = ", ".join(f"{word} ({clause(about)})" for word, (_, about) in setting.options.items())
    parts = (setting.tick.about if setting.tick else "", setting.about, options)
    text, default = ": ".join(clause(part) for part in parts if part), setting.default
    text += f" [{setting.unit}]" if setting.unit else ""
    if setting.kind is bool:
        text += "; on by default" if default else ""
    elif default is not None:
        text += f"; default: {default:g}" if setting.kind is float else f"; default: {default}"
    return text.replace("%", "%%")


def _add_character_flags(command: argparse.ArgumentParser) -> None:
    """Adds the flags that decide the clip and the ragdoll."""
    add = command.add_argument
    add("--action", type=values.name, metavar="NAME", help="default: whatever the armature plays")
    add("--frames", type=values.frames, metavar="A:B", help="use only these frames, inclusive")
    add(
        "--muscles",
        type=partial(values.tidy, "muscles"),
        choices=tuple(muscle_styles()),
        help="default: the first",
    )
    add("--ragdoll", type=typed_path, metavar="PRESET.json", help="a saved ragdoll, for its edits")
    _add_declared(command, Settings, trains=True)
    add(
        "--bone",
        dest="bones",
        action="append",
        type=values.bone,
        metavar="ROLE=NAME",
        help="choose a role's bone; may be repeated",
    )
    add(
        "--control",
        dest="control_bones",
        action="append",
        type=values.bone,
        metavar="ROLE=BONE",
        help="choose the control that moves a role's bone; may be repeated",
    )


def _add_train_flags(train: argparse.ArgumentParser) -> None:
    add = train.add_argument
    add(
        "input",
        nargs="?",
        type=typed_path,
        metavar="INPUT",
        help="a .blend, .bvh, .fbx, .glb or .gltf",
    )
    add("--out", required=True, type=typed_path, metavar="POLICY.npz", help="the policy's file")
    add(
        "--minutes",
        type=values.number,
        default=Plan.minutes,
        metavar="M",
        help="default: %(default)g",
    )
    add(
        "--method",
        type=str.lower,
        choices=METHODS,
        default=Plan.method,
        help="what the policy drives; auto says which serves the clip",
    )
    add("--heading", action="store_true", help="also learn to turn, and so to follow a curve")
    add("--resume", action="store_true", help="go on from the checkpoint beside the policy")
    add("--jobs", **_JOBS, default=all_cores())
    add("--seed", type=values.whole, default=Plan.seed, metavar="N", help="default: %(default)s")
    add(
        "--python",
        metavar="EXE",
        help="a Python with the learn extra; default: that of the preferences, or else this one",
    )
    add("--armature", type=values.name, metavar="NAME", help="default: the one animated humanoid")
    _add_character_flags(train)


def _add_batch_flags(batch: argparse.ArgumentParser) -> None:
    add = batch.add_argument
    add("job_file", type=typed_path, metavar="JOB.toml", help="the clips and their variations")
    add("--out", type=typed_path, metavar="DIR", help="folder for the results; default: the file's")
    _add_process_flags(batch, "the file's")
    add(
        "--shard", type=values.shard, default=(1, 1), metavar="I/N", help="bake part I of N, from 1"
    )
    add("--scheduler", metavar="ADDRESS", help="bake on this Dask cluster")
    add("--redo", action="store_true", help="also bake the jobs that are done")
    add = batch.add_mutually_exclusive_group().add_argument
    add("--dry-run", action="store_true", help="list the jobs, and write nothing")
    add("--summary", dest="summary_only", action="store_true", help="only write the summary")


def _add_process_flags(command: argparse.ArgumentParser, default_limit: str) -> None:
    add = command.add_argument
    add("--jobs", **_JOBS, default=all_cores())
    add(
        "--time-limit",
        dest="time_limit_s",
        type=values.seconds,
        metavar="S",
        help=f"give up on a clip after this long; default: {default_limit}",
    )


def _add_walk_flags(bake: argparse.ArgumentParser) -> None:
    group = bake.add_argument_group(
        "with --controller simbicon", "A policy that steers takes --heading and --curve too."
    )
    add = group.add_argument
    add("--gait", metavar="NAME|FILE.json", help=f"{', '.join(GAITS)}; default: {GAITS[0]}")
    _add_declared(group, WalkSettings)
    add("--curve", type=values.name, metavar="OBJECT", help="start on this curve and follow it")
