"""Ragdolls with edits and extra chains."""

from poise.physics_core.creatures import find_any_roles
from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.ragdoll_edits import RagdollEdits, edited


def chain(stem, parent, start, link, count):
    rest = ((f"{stem}{i + 1}", f"{stem}{i}", link) for i in range(1, count))
    return ((f"{stem}1", parent, start), *rest)


def built(skeleton, clip, *bodies, chains=(), skin=None, edits=None):
    edits = edits or RagdollEdits(bodies=bodies, chains=chains)
    roles = find_any_roles(skeleton, clip, dict(edits.bones_on(skeleton.names)))
    fit = fit_ragdoll(skeleton, clip, roles, skin=skin, mass_kg=70)
    return edited(*fit, skeleton, clip, skin, edits)
