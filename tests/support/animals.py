"""Generated creatures, and shots of them."""

import numpy as np

from poise.physics_core.creatures import find_any_roles
from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.maths import rotations as rot
from poise.physics_core.shot import Shot
from poise.physics_core.skeleton import Clip, Skeleton, is_humanoid


def animal(pairs=2, splay_m=0.0, height_m=0.5):
    """Rows of (name, parent, place): a spine along -Y with a pair of legs on each of its bones."""
    rows = [("root", None, (0, 0, 0))]
    for pair in range(pairs):
        y, spine = -0.6 * pair / (pairs - 1), f"spine{pair}"
        rows.append((spine, rows[0][0] if pair == 0 else f"spine{pair - 1}", (0, y, height_m)))
        for side in (-1, 1):
            knee = (side * (0.1 + splay_m), y + 0.08, height_m / 2 + 0.7 * splay_m)
            places = [(side * 0.1, y, height_m), knee, (side * (0.1 + 2 * splay_m), y, 0.06)]
            names = [spine, *(f"leg{pair}{side}{joint}" for joint in range(3))]
            rows += zip(names[1:], names, places, strict=False)
    rows += [
        ("neck", spine, (0, -0.7, height_m + 0.05)),
        ("skull", "neck", (0, -0.8, height_m + 0.15)),
    ]
    return [*rows, ("tail0", "spine0", (0, 0.1, height_m)), ("tail1", "tail0", (0, 0.3, height_m))]


def creature(rows, seconds=2.0, waving=("neck",), **options):
    """Still, but for the `waving` bones. Every bone's axes and tail are random."""
    names, times_s = tuple(row[0] for row in rows), np.arange(round(seconds * 30) + 1) / 30
    parents = tuple(names.index(row[1]) if row[1] else -1 for row in rows)
    places, random = np.array([row[2] for row in rows], float), np.random.default_rng(0)
    turns = np.tile(np.eye(3), (len(times_s), len(rows), 1, 1))
    positions = np.tile(places, (len(times_s), 1, 1))
    for bone, parent in enumerate(parents[1:], 1):
        wave = 0.3 * (names[bone] in waving) * np.sin(np.pi * times_s / 2) ** 2
        turns[:, bone] = turns[:, parent] @ rot.from_vector(np.outer(wave, rot.UP))
        positions[:, bone] = positions[:, parent] + turns[:, parent] @ (
            places[bone] - places[parent]
        )
    skeleton = Skeleton(names, parents, random.normal(0, 0.05, places.shape))
    clip = Clip(30.0, turns @ rot.from_vector(random.normal(size=places.shape)), positions)
    roles = find_any_roles(skeleton, clip)
    assert not is_humanoid(roles)
    ragdoll, bone_map = fit_ragdoll(skeleton, clip, roles, mass_kg=30)
    return Shot(ragdoll, bone_map.to_bodies(clip), **{"assist": 0.0, **options})
