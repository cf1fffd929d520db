"""Orders the tests, and has them run as the product does: one BLAS thread, and a hard exit."""

import os
import sys

import pytest

for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

_STATUS = pytest.StashKey[int]()
_SLOWEST_FIRST = ("control", "commands", "end_to_end", "addon", "project")
"""Folders. With the quick ones left for last, parallel workers finish together."""


def pytest_configure(config):
    config.option.loadscopereorder = False  # Or xdist leaves files of a few long tests for last.


def pytest_collection_modifyitems(items):
    rank = {folder: place for place, folder in enumerate(_SLOWEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[_STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Leaves after the summary, because the bpy module can hang or crash as Python shuts down."""
    if "bpy" in sys.modules and _STATUS in config.stash:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.stash[_STATUS])


@pytest.fixture
def walker():
    """The mannequin with one stride of a walk, alone in a new file, with the add-on registered."""
    import bpy

    import poise
    from poise.blender_addon.samples.mannequin import add_mannequin, animate

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    poise.register()
    armature = add_mannequin()
    animate(armature, "walk")
    yield armature
    poise.unregister()
