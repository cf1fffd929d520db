"""The user's changes to a fitted ragdoll, and the preset file that holds them."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Required, TypedDict

import numpy as np
from msgspec import Meta

from .bone_map import BoneMap
from .directing import MOST_STRENGTH
from .errors import InputError
from .files import schema
from .files.atomic import replacing
from .files.schema import between
from .files.spelling import hint, spelled
from .fitting import fit_ragdoll
from .fitting.body_edits import AXES, FACTOR_RANGE, MOST_SHIFT, BodyEdit, with_body_edits
from .fitting.bone_names import namesake, opposite, rig_prefix, side_of, twin_of
from .fitting.chains import MOST_BODIES, Chain, chain_bones, with_chain_torques, with_chains
from .ragdoll import EXTRA, RagdollSpec, as_vector
from .roles.assignment import HUMAN_BODIES, body_named
from .skeleton import ROLES, Clip, Skeleton, Skin

EDITS_FORMAT = 1
_FACTORS = ("radius", "length", "mass")


@dataclass(frozen=True)
class RagdollEdits:
    bones: tuple[tuple[str, str], ...] = ()
    """(role, bone)."""
    bodies: tuple[BodyEdit, ...] = ()
    chains: tuple[Chain, ...] = ()
    prefix: str = ""
    """Of the bones' names on the rig that these were made for."""
    file: str = field(default="", compare=False)
    """The name of the preset that these come straight from, and not by way of a .blend."""

    def on(self, names: Sequence[str]) -> RagdollEdits:
        """The same edits, with bones spelled as on a rig with these names."""

        respelled = self.renamed(lambda bone: namesake(bone, self.prefix, names))
        return replace(respelled, prefix=rig_prefix(names))

    def renamed(self, new_name: Callable[[str], str]) -> RagdollEdits:
        return replace(
            self,
            bones=tuple((role, new_name(bone)) for role, bone in self.bones),
            bodies=tuple(
                replace(edit, body=EXTRA + new_name(edit.body.removeprefix(EXTRA)))
                if edit.body.startswith(EXTRA)
                else edit
                for edit in self.bodies
            ),
            chains=tuple(replace(chain, bone=new_name(chain.bone)) for chain in self.chains),
        )

    def missing_bones(self, names: Sequence[str]) -> list[str]:
        """Those of edited bodies that are not among these names."""
        bones = (e.body.removeprefix(EXTRA) for e in self.bodies if e.body.startswith(EXTRA))
        return [bone for bone in bones if bone not in names]

    def bones_on(self, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
        return self.on(names).bones if self.bones else ()

    def mirrored(self, side: str, names: Sequence[str]) -> RagdollEdits:
        """With the edits of `side` ("L" or "R") in place of the other side's."""
        named = {bone for _, bone in self.bones} | {chain.bone for chain in self.chains}
        named |= {edit.body.removeprefix(EXTRA) for edit in self.bodies}
        named |= {twin for name in named if (twin := twin_of(name, names))}
        bones = {name: twin_of(name, names) for name in named if side_of(name) == side}
        twins = {bone: twin for bone, twin in bones.items() if twin}
        roles = {role: opposite(role) for role in ROLES if side_of(role) == side}
        bodies = roles | {EXTRA + bone: EXTRA + twin for bone, twin in twins.items()}
        chosen = {roles[r]: twins[bone] for r, bone in self.bones if r in roles and bone in twins}
        return replace(
            self,
            bones=tuple((dict(self.bones) | chosen).items()),
            bodies=(
                *(edit for edit in self.bodies if edit.body not in bodies.values()),
                *(edit.mirrored(bodies[edit.body]) for edit in self.bodies if edit.body in bodies),
            ),
            chains=(
                *(chain for chain in self.chains if chain.bone not in twins.values()),
                *(Chain(twins[c.bone], c.driven) for c in self.chains if c.bone in twins),
            ),
        )


def edited(
    ragdoll: RagdollSpec,
    bone_map: BoneMap,
    skeleton: Skeleton,
    clip: Clip,
    skin: Skin | None,
    edits: RagdollEdits,
) -> tuple[RagdollSpec, BoneMap]:
    """The fitted ragdoll with the chains and the bodies' edits. `edits.bones` goes into the fit."""
    edits, fitted_names = edits.on(skeleton.names), ragdoll.names
    # A .blend may keep the edit of a bone that has since been deleted.
    for bone in edits.missing_bones(skeleton.names) if edits.file else ():
        raise InputError(
            f'"{edits.file}" edits the body "{EXTRA}{bone}", but the rig has no such bone'
            f"{hint(bone, skeleton.names, likeness=0)}; correct or remove that edit."
        )
    if driven := chain_bones(skeleton, bone_map, edits.chains):
        added = [bone for bone in driven if bone not in bone_map.bones]
        if skin is not None and (taken := np.isin(skin.bones, added)).any():
            # The fit gave a tail's skin to the pelvis.
            rest = Skin(skin.bones[~taken], skin.points_in_bone_m[~taken])
            roles = dict(zip(bone_map.bodies, bone_map.bones, strict=True))
            roles.pop("spine", None)
            ragdoll, bone_map = fit_ragdoll(
                skeleton, clip, roles, skin=rest, mass_kg=ragdoll.mass_kg
            )
        ragdoll, bone_map = with_chains(ragdoll, bone_map, skeleton, clip, skin, driven)
    ragdoll = with_body_edits(ragdoll, edits.bodies)
    return with_chain_torques(ragdoll, set(ragdoll.names) - set(fitted_names)), bone_map


def idle_edits(ragdoll: RagdollSpec, edits: RagdollEdits, names: Sequence[str]) -> Iterator[str]:
    """A notice for each edit of a bone that the edited ragdoll has no such body for."""
    for edit in edits.on(names).bodies:
        if edit.body not in (*ragdoll.names, *HUMAN_BODIES) and edit != BodyEdit(edit.body):
            yield (
                f'The ragdoll has no body "{edit.body}"{hint(edit.body, ragdoll.names)}, so its '
                "edit does nothing; name the body by its role, or add a chain with that bone."
            )


def save_edits(edits: RagdollEdits, path: Path) -> None:
    with writing_preset(path), replacing(path) as partial:
        partial.write_text(edits_text(edits), encoding="utf-8")


@contextmanager
def writing_preset(path: Path) -> Iterator[None]:
    """Turns a failure into a sentence."""
    try:
        yield
    except (OSError, ValueError) as fault:
        raise InputError(f'"{path}" cannot be written; choose another folder or name.') from fault


def load_edits(path: Path) -> RagdollEdits:
    preset = schema.read_json(path, _Preset, "correct it, or save the preset again", typed=True)
    return replace(_edits(preset), file=path.name)


def edits_text(edits: RagdollEdits) -> str:
    """The contents of a preset file."""
    preset = {
        "format": EDITS_FORMAT,
        "prefix": edits.prefix,
        "bones": dict(edits.bones),
        "chains": {chain.bone: "driven" if chain.driven else "passive" for chain in edits.chains},
        "bodies": {edit.body: _entry(edit) for edit in edits.bodies},
    }
    return json.dumps(preset, indent=2) + "\n"


def parse_edits(text: str) -> RagdollEdits:
    """The inverse of `edits_text`. Call it inside `schema.reading`."""
    return _edits(schema.TypedConverter().convert(schema.parse_json(text), _Preset))


def _edits(preset: dict[str, Any]) -> RagdollEdits:
    return RagdollEdits(
        tuple(preset.get("bones", {}).items()),
        tuple(_edit(body, entry) for body, entry in preset.get("bodies", {}).items()),
        tuple(Chain(bone, kind == "driven") for bone, kind in preset.get("chains", {}).items()),
        preset.get("prefix", ""),
    )


def _entry(edit: BodyEdit) -> dict[str, Any]:
    """Only what was changed."""
    names, unchanged = (*_FACTORS, "shift", "strength"), BodyEdit(edit.body)
    entry = {n: getattr(edit, n) for n in names if getattr(edit, n) != getattr(unchanged, n)}
    for axis, ends in zip(AXES, edit.limits_rad, strict=True):
        if ends is not None:
            entry[f"{axis}_deg"] = [round(math.degrees(end), 4) for end in ends]
    return entry


def _edit(body: str, entry: dict[str, Any]) -> BodyEdit:
    limits_deg = (entry.get(f"{axis}_deg") for axis in AXES)
    x, y, z = (e and (math.radians(e[0]), math.radians(e[1])) for e in limits_deg)
    return BodyEdit(
        body,
        shift=as_vector(entry.get("shift", (0, 0, 0))),
        limits_rad=(x, y, z),
        **{name: float(entry[name]) for name in (*_FACTORS, "strength") if name in entry},
    )


def _limits(ends: Any, key: str) -> Any:
    schema.expect(ends[0] <= ends[1], key, "has its lower limit above its upper")
    return ends


def _role(name: str, key: str) -> str:
    if (role := spelled(name, ROLES)) not in ROLES:
        raise schema.mismatch(name, key, f'a role such as "thigh.L"{hint(name, ROLES)}')
    return role


def _body(name: str, key: str) -> str:
    if (body := body_named(name)) is None:
        wanted = f'a role such as "thigh.L"{hint(name, HUMAN_BODIES)}, or "{EXTRA}" and a bone'
        raise schema.mismatch(name, key, wanted)
    return body


_Factor = Annotated[float, between(*FACTOR_RANGE)]
_Shift = Annotated[float, between(-MOST_SHIFT, MOST_SHIFT)]
_Degrees = Annotated[float, between(-180, 180)]
_Bone = Annotated[str, Meta(pattern=r"\A[^\0\ud800-\udfff]+\Z", description="a bone's name")]
_ChainKind = Annotated[str, schema.one_of("passive", "driven", typed=True)]
_BODY_FIELDS = {
    **dict.fromkeys(_FACTORS, _Factor),
    "shift": tuple[_Shift, _Shift, _Shift],
    **{f"{axis}_deg": Annotated[tuple[_Degrees, _Degrees], _limits] for axis in AXES},
    "strength": Annotated[float, between(0, MOST_STRENGTH)],
}
_Body = TypedDict("_Body", _BODY_FIELDS, total=False)  # type: ignore[misc]


class _Preset(TypedDict, total=False):
    format: Required[Annotated[int, between(EDITS_FORMAT, EDITS_FORMAT)]]
    prefix: str
    bones: dict[Annotated[str, _role], _Bone]
    chains: Annotated[dict[_Bone, _ChainKind], Meta(max_length=MOST_BODIES)]
    bodies: Annotated[dict[Annotated[str, _body], _Body], Meta(max_length=10 * MOST_BODIES)]
