"""Makes the test process behave like the product's: one BLAS thread, and a hard exit."""

import os
import sys

import pytest

for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

_STATUS = pytest.StashKey[int]()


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
