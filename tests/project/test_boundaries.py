"""The import graph keeps the architecture's promises, imports inside functions included."""

import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from places import ROOT
from poise.physics_core.controllers import CONTROLLERS
from poise.physics_core.staging.factories import FACTORIES

BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "addon_utils", "gpu", "gpu_extras", "blf"}
BLENDER |= {"io_scene_fbx"}
DECODER = {"charset_normalizer"}
DASK = {"dask", "distributed"}
LEARNING = {"torch", "stable_baselines3", "gymnasium", "matplotlib", "mujoco"}
CORE = sorted(ROOT.glob("physics_core/**/*.py"))
ADDON = sorted(ROOT.glob("blender_addon/**/*.py"))
TIERS = {
    "physics_core": [
        "errors cores maths files processes kernel controllers declaring",
        "skeleton ragdoll bone_map scenery directing walk policy policy_spaces shot",
        "storage gait_files policy_files capture dynamics roles creatures fitting ragdoll_edits",
        "repair retargeting",
        "scene reference diagnosis engine",
        "control/whole_body control/terrain control/common control/behaviours",
        "control/legs control/footsteps",
        "control/tracker control/simbicon control/falls control/rising control/learned",
        "control/joint_policy",
        "staging rollout outcomes search simulation live training worker",
    ],
    "blender_addon": [
        "host settings engines report report_loading processes animation",
        "scene properties importing rigs baking takes",
        "pipeline retargeting preparing job exporting preview learning",
        "figure directing walk_directing ragdoll_editing ragdoll_view",
        "live advice",
        "samples commands batching cli demo",
        "ui/gestures ui/overlays ui/operators ui/panels ui",
    ],
}
"""Packages and loose modules, lowest first. Each imports from its own tier and from lower ones."""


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
    allowed = {"here", "msgspec", "numpy", *sys.stdlib_module_names, *extra}
    strays = {path.name: packages_of(path) - allowed for path in files}
    assert files
    assert {name: found for name, found in strays.items() if found} == {}


def unit_of(name, layer):
    """The package, or the loose module, that holds what this name imports."""
    units = " ".join(TIERS[layer]).split()
    path = "/".join(name.split(".")[2:]) + "/"
    return max((unit for unit in units if path.startswith(unit + "/")), key=len)


def module_of(name):
    """The file that an imported name is, or is in."""
    path = ROOT.joinpath(*name.split(".")[1:])
    files = (path.with_suffix(".py"), path / "__init__.py", path.parent.with_suffix(".py"))
    return next((file for file in files if file.exists()), path.parent / "__init__.py")


@pytest.mark.parametrize("layer", TIERS)
def test_imports_go_only_downward_and_never_in_a_circle(layer):
    tiers = {unit: at for at, tier in enumerate(TIERS[layer]) for unit in tier.split()}
    units, modules = {unit: set() for unit in tiers}, {}
    for path in ROOT.glob(f"{layer}/**/*.py"):
        if names := {name for name in imports_of(path) if name.startswith(f"here.{layer}.")}:
            own = unit_of(".".join(["here", *path.relative_to(ROOT).with_suffix("").parts]), layer)
            units[own] |= {unit_of(name, layer) for name in names} - {own}
            modules[path] = set(map(module_of, names))
    assert [
        (unit, used) for unit in units for used in units[unit] if tiers[used] > tiers[unit]
    ] == []
    for graph in (units, modules):
        graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("layer", TIERS)
def test_few_modules_lie_loose(layer):
    assert len(list(ROOT.glob(f"{layer}/*.py"))) <= 20


def test_nothing_compares_a_controller_by_name():
    def names_one(node):
        return any(isinstance(n, ast.Constant) and n.value in CONTROLLERS for n in ast.walk(node))

    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in CORE + ADDON}
    assert [
        f"{path.name}:{node.lineno}"
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and names_one(node)
    ] == []


def test_every_controller_in_the_table_can_be_built():
    assert FACTORIES.keys() == CONTROLLERS.keys()


def test_the_core_never_imports_the_addon():
    names = {name for path in CORE for name in imports_of(path)}
    assert [name for name in names if name.startswith("here.blender_addon")] == []


def test_one_module_imports_pybullet():
    assert [path.name for path in CORE + ADDON if "pybullet" in packages_of(path)] == ["bullet.py"]


def test_one_module_turns_bytes_into_text():
    assert [path.name for path in CORE + ADDON if packages_of(path) & DECODER] == ["decoding.py"]


def test_only_training_imports_the_learn_extra():
    learning = {path.parent.name for path in CORE if packages_of(path) & LEARNING}
    assert learning == {"training", "joints"}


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
