"""The import graph keeps the architecture's promises, imports inside functions included."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "addon_utils", "gpu", "gpu_extras", "blf"}
BLENDER |= {"io_scene_fbx"}
DECODER = {"charset_normalizer"}
DASK = {"dask", "distributed"}
LEARNING = {"torch", "stable_baselines3", "gymnasium", "matplotlib"}
CORE = sorted(ROOT.glob("physics_core/**/*.py"))
ADDON = sorted(ROOT.glob("blender_addon/**/*.py"))


def imports(source, package):
    """Absolute names of everything that the source imports, at any depth."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            found |= {f"{module}.{alias.name}" for alias in node.names}
    return found


def imports_of(path):
    # Relative imports resolve under this stand-in name, so an absolute "poise" stands out.
    package = ".".join(["here", *path.relative_to(ROOT).parts[:-1]])
    return imports(path.read_text(encoding="utf-8"), package)


def packages_of(path):
    return {name.partition(".")[0] for name in imports_of(path)}


def test_the_scan_sees_nested_and_relative_imports():
    source = "def f():\n    if f:\n        import bpy.types\n        from ..b import c\n"
    assert imports(source, "here.a") == {"bpy.types", "here.b.c"}


@pytest.mark.parametrize(
    ("files", "extra"), [(CORE, {"pybullet", *DECODER, *LEARNING}), (ADDON, BLENDER | DASK)]
)
def test_each_layer_imports_only_what_it_may(files, extra):
    allowed = {"here", "numpy", *sys.stdlib_module_names, *extra}
    strays = {path.name: packages_of(path) - allowed for path in files}
    assert files
    assert {name: found for name, found in strays.items() if found} == {}


def test_the_core_never_imports_the_addon():
    names = {name for path in CORE for name in imports_of(path)}
    assert [name for name in names if name.startswith("here.blender_addon")] == []


def test_one_module_imports_pybullet():
    assert [path.name for path in CORE + ADDON if "pybullet" in packages_of(path)] == ["world.py"]


def test_one_module_turns_bytes_into_text():
    assert [path.name for path in CORE + ADDON if packages_of(path) & DECODER] == ["decoding.py"]


def test_only_training_imports_the_learn_extra():
    assert {path.parent.name for path in CORE if packages_of(path) & LEARNING} == {"training"}


def test_only_the_farm_imports_dask():
    assert [path.name for path in ADDON if packages_of(path) & DASK] == ["farm.py"]


def test_the_addon_starts_no_thread_and_leaves_the_import_path_alone():
    for path in ADDON:
        assert not packages_of(path) & {"threading", "_thread", "concurrent"}, path.name
        assert "sys.path" not in path.read_text(encoding="utf-8"), path.name


def test_registering_leaves_the_engine_out_of_blender():
    script = "import os, sys, poise; poise.register(); os._exit('pybullet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_the_worker_and_the_command_start_without_blender_or_the_learn_extra():
    modules = "poise.physics_core.worker, poise.physics_core.simulation, poise.blender_addon.cli"
    heavy = BLENDER | DECODER | LEARNING
    script = f"import sys, {modules}; print(sorted(set(sys.modules) & {heavy}))"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"
