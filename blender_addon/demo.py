"""A mannequin walks and takes a shove: `python -m poise.blender_addon.demo DIR`."""

from pathlib import Path

from ..physics_core.files.litter import temporary_folder
from . import cli
from .host.quiet import quiet

_STRIDES = 4
_SHOVE = "1.6:chest:250,0,0:0.2"
"""50 N·s from the right."""


def write_demo(folder: Path) -> int:
    """Bakes demo.blend and its preview into the folder, and returns the command's exit status."""
    import bpy  # Only now, so that its temporary folder is among those that are removed.

    from .samples.mannequin import add_mannequin, animate

    with temporary_folder() as scratch:
        source = str(scratch / "demo.blend")
        with quiet():
            bpy.ops.wm.read_factory_settings(use_empty=True)
            animate(add_mannequin(), "walk", _STRIDES)
            bpy.ops.wm.save_as_mainfile(filepath=source)
        return cli.main(["bake", source, "--out", str(folder), "--push", _SHOVE, "--preview"])


if __name__ == "__main__":
    cli.run(lambda argv: write_demo(Path(argv[0])))
