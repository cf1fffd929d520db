"""Bakes every motion on every character at the defaults. The result is Markdown.

    .venv/bin/python -m benchmarks.retargeting --characters FILE... --motions FILE...

A take passes if it stays up with under 8% assist, and adds under 3 cm/s to the ankles that its
retargeted source has planted. Lengths are scaled to an adult's.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

from poise.blender_addon import cli, properties

os.environ.update(cli.ONE_THREAD)

from poise.blender_addon.animation.timeline import set_rate
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import prepare
from poise.blender_addon.retargeting import adopt_motion
from poise.blender_addon.retargeting.motions import Motion, motions_in
from poise.blender_addon.settings import Settings
from poise.physics_core.maths.rotations import length
from poise.physics_core.simulation import simulate

MOST_ASSIST, MOST_SLIDE_M_S, PLANTED_M_S = 0.08, 0.03, 0.15


def measure(character: Path, motion: Motion) -> tuple[bool, str]:
    armature = load_file(character)[0]
    set_rate(armature.users_scene[0], motion.performer.clip.rate_hz)
    adopt_motion(armature, (motion,), Settings())
    shot = prepare(armature, Settings(settle=False)).shot
    take, feet = simulate(shot), shot.ragdoll.pair("foot")
    source_m_s, baked_m_s = (
        length(np.diff(clip.positions_m[:, feet], axis=0)) * clip.rate_hz / shot.ragdoll.size
        for clip in (shot.clip, take.clip)
    )
    added_m_s = np.maximum(baked_m_s - source_m_s, 0)[source_m_s < PLANTED_M_S]
    slide_m_s = added_m_s.sum() / max(len(added_m_s), 1)
    if take.fell_at_s is not None:
        return False, "falls"
    passes = take.assist.mean < MOST_ASSIST and slide_m_s < MOST_SLIDE_M_S
    return passes, f"{take.assist.mean:.1%}, {100 * slide_m_s:.1f} cm/s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--characters", nargs="+", type=Path, required=True)
    parser.add_argument("--motions", nargs="+", type=Path, required=True)
    args, passed = parser.parse_args(), 0
    properties.register()
    motions = [motions_in(path, None, repair=True)[0] for path in args.motions]
    print("| Assist, slide |", " | ".join(path.stem for path in args.motions), "|")
    print("|---" * (len(motions) + 1) + "|")
    for character in args.characters:
        passes, cells = zip(*(measure(character, each) for each in motions), strict=True)
        print("|", " | ".join([character.stem, *cells]), "|", flush=True)
        passed += sum(passes)
    print(f"\n{passed} of {len(motions) * len(args.characters)} pass")
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Blender's module can hang at exit.
