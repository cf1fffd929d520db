"""Which of a humanoid rig's bones make up a part of its body."""

from collections.abc import Iterable, Iterator

from .reader import Source


def region_bones(source: Source, region: str) -> Iterator[int]:
    """A region's bones: spine, head with neck, or arm with collarbone; none for a leg."""
    roles, above = source.roles, source.skeleton.ancestors
    part, _, side = region.partition(".")
    if part == "spine":
        pelvis = roles["pelvis"]
        yield from {roles["chest"], *above(roles["chest"])} - {pelvis, *above(pelvis)}
    elif part != "leg":
        end = roles[f"upper_arm.{side}" if side else "head"]
        yield from {end, *above(end)} - {roles["chest"], *above(roles["chest"])}
        yield from source.skeleton.descendants(end)


def columns_of(source: Source, bones: Iterable[int]) -> list[int]:
    """The places of the skeleton's bones among those that an action keys."""
    names = {source.skeleton.names[bone] for bone in bones}
    return [at for at, info in enumerate(source.rig_poses.bones) if info.name in names]
