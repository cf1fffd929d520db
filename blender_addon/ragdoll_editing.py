"""Changes an armature's saved ragdoll. The panel's buttons and scripts both call these."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..physics_core.errors import InputError, require
from ..physics_core.files.ownership import save_as
from ..physics_core.fitting.body_edits import BodyEdit
from ..physics_core.fitting.chains import Chain
from ..physics_core.ragdoll import EXTRA
from ..physics_core.ragdoll_edits import RagdollEdits, edits_text, load_edits, writing_preset
from ..physics_core.roles.assignment import HUMAN_BODIES
from .properties.kinds import add_row
from .properties.ragdoll import saved_edits, store_edits
from .ragdoll_view import view_of


def edits_of(armature: Any) -> RagdollEdits:
    """The ragdoll's edits, with the chosen bones, and every name as this rig spells it."""
    bones = tuple((row.role, row.bone) for row in armature.poise.bones if row.bone)
    return replace(saved_edits(armature).on(armature.data.bones.keys()), bones=bones)


def body_edit(armature: Any, body: str) -> BodyEdit:
    return next((edit for edit in edits_of(armature).bodies if edit.body == body), BodyEdit(body))


def edit_body(armature: Any, body: str, **changes: Any) -> None:
    """Sets some fields of a body's `BodyEdit`, as in `edit_body(rig, "head", mass=1.5)`."""
    is_bone = body.startswith(EXTRA) and body.removeprefix(EXTRA) in armature.data.bones
    require(
        is_bone or body in HUMAN_BODIES,
        f'There is no body "{body}"; use a role such as thigh.L, or "{EXTRA}" and a bone.',
    )
    _put(armature, replace(body_edit(armature, body), **changes))


def reset_body(armature: Any, body: str) -> None:
    _put(armature, BodyEdit(body))


def reset(armature: Any) -> None:
    """Removes every edit and chain. The bone map stays."""
    store_edits(armature, RagdollEdits())


def mirror(armature: Any, side: str = "L") -> None:
    """Gives the other side this side's edits, chains and chosen bones."""
    _store_all(armature, edits_of(armature).mirrored(side, armature.data.bones.keys()))


def set_chain(armature: Any, bone: str, driven: bool = False) -> None:
    """Adds a chain from this bone, or changes the one that it has."""
    require(bone in armature.data.bones, "No bone is active; select the chain's first bone.")
    edits, before = edits_of(armature), view_of(armature)
    chains = {chain.bone: chain for chain in edits.chains} | {bone: Chain(bone, driven)}
    store_edits(armature, replace(edits, chains=tuple(chains.values())))
    if isinstance(problem := view_of(armature), str) and problem != before:
        store_edits(armature, edits)
        raise InputError(problem)


def remove_chain(armature: Any, bone: str) -> None:
    edits = edits_of(armature)
    store_edits(armature, replace(edits, chains=tuple(c for c in edits.chains if c.bone != bone)))


def save_preset(armature: Any, path: Path, overwrite: bool = False) -> Path:
    """Returns the file, which has a free name if the user's is in the way, unless `overwrite`."""
    text = edits_text(edits_of(armature))
    with writing_preset(path):
        return save_as(path, lambda partial: partial.write_text(text, "utf-8"), overwrite)


def load_preset(armature: Any, path: Path) -> list[str]:
    """Replaces the edits and the bone map. Returns the bones that this rig lacks."""
    names = armature.data.bones.keys()
    edits = load_edits(path).on(names)
    bones = tuple((role, bone) for role, bone in edits.bones if bone in names)
    chains = tuple(chain for chain in edits.chains if chain.bone in names)
    missing = edits.missing_bones(names)
    bodies = tuple(e for e in edits.bodies if e.body not in [EXTRA + bone for bone in missing])
    _store_all(armature, replace(edits, bones=bones, bodies=bodies, chains=chains))
    wanted = (*(bone for _, bone in edits.bones), *(chain.bone for chain in edits.chains), *missing)
    return [bone for bone in dict.fromkeys(wanted) if bone not in names]


def _put(armature: Any, edit: BodyEdit) -> None:
    edits = edits_of(armature)
    bodies = {each.body: each for each in edits.bodies} | {edit.body: edit}
    store_edits(armature, replace(edits, bodies=tuple(bodies.values())))


def _store_all(armature: Any, edits: RagdollEdits) -> None:
    store_edits(armature, edits)
    rows, bones = armature.poise.bones, dict(edits.bones)
    for index, row in reversed(list(enumerate(rows))):
        row.bone = bones.pop(row.role, "")
        # A library override cannot lose a row that it links; an empty one chooses nothing.
        if not row.bone and armature.override_library is None:
            rows.remove(index)
    for role, bone in bones.items():
        row = add_row(rows, role)
        row.role, row.bone = role, bone
