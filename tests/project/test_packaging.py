"""What users install: the extension's zips, and the wheel with the `poise` command.

`python3 build.py matrix` installs the zip into each Blender, and CI runs it beside these tests.
"""

import hashlib
import io
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import bpy
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from build_support import demo_policy, environment, slimming, wheels
from build_support.environment import LEARN_LOCK, LOCK, ROOT, TORCH, SetupError
from build_support.extension import build_extension, build_per_platform
from build_support.matrix.blenders import Blender
from build_support.matrix.checks import CheckError, check_zip
from poise.physics_core.training.plan import LIBRARIES, checkpoint_path, curve_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they link to Linux's packages")

PYTHONS = {
    "linux-x64": {"cp311", "cp313"},
    "windows-x64": {"cp311", "cp313"},
    "macos-arm64": {"cp311", "cp313"},
    "macos-x64": {"cp311"},  # Blender 5 has no build for Intel Macs.
}


def bare_python(folder, *packages):
    """A Python that has only these of the installed packages, and so not this checkout."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/*/site-packages"))
    for pattern in packages:
        for found in Path(sysconfig.get_path("platlib")).glob(pattern):
            (site / found.name).symlink_to(found)
    return folder / "bin" / "python"


def run(command, folder, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def walk_file(walker, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "walk.blend"), copy=True)
    return tmp_path / "walk.blend"


def test_the_manifest_and_the_project_have_one_version():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text(encoding="utf-8"))
        for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def platform_of(library):
    """From the header of an ELF, PE or Mach-O file."""
    if library.startswith(b"\x7fELF"):
        return {0x3E: "linux-x64", 0xB7: "linux-arm64"}[library[0x12]]
    if library.startswith(b"MZ"):
        (header,) = struct.unpack_from("<I", library, 0x3C)
        return {b"PE\0\0\x64\x86": "windows-x64"}[library[header : header + 6]]
    processors = {0x01000007: "macos-x64", 0x0100000C: "macos-arm64"}
    assert library.startswith(b"\xcf\xfa\xed\xfe")
    return processors[struct.unpack_from("<I", library, 4)[0]]


def files_in(archive):
    with zipfile.ZipFile(io.BytesIO(archive) if type(archive) is bytes else archive) as contents:
        return {name: contents.read(name) for name in contents.namelist()}


def under(folder, files):
    return {Path(name).name: data for name, data in files.items() if name.startswith(folder)}


def manifest_in(files):
    return tomllib.loads(files["blender_manifest.toml"].decode())


def studio_wheel(folder, name, module_name="pybullet.pyd"):
    with zipfile.ZipFile(folder / name, "w") as wheel:
        wheel.writestr(module_name, f"the studio's own {name}")
        wheel.writestr("pybullet_data/plane.urdf", "")
        wheel.writestr("pybullet-3.2.9.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr("pybullet-3.2.9.dist-info/RECORD", "")
    return folder / name


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return build_extension(tmp_path_factory.mktemp("dist"))


def test_one_small_zip_has_both_libraries_and_the_kernel_for_every_platform(archive):
    assert archive.stat().st_size <= 30_000_000
    files, found = files_in(archive), {"pybullet": {}, "msgspec": {}}
    for name, wheel in under("wheels/", files).items():
        inside = files_in(wheel)
        (library,) = (data for file, data in inside.items() if file.endswith((".so", ".pyd")))
        platform = platform_of(library)
        assert wheels.Wheel(name, "").platforms == [platform]
        assert any(file.endswith(("LICENSE.txt", "LICENSE")) for file in inside)
        found[name.split("_")[0]].setdefault(platform, set()).add(name.split("-")[2])
    assert found == {"pybullet": PYTHONS, "msgspec": PYTHONS}
    assert set(manifest_in(files)["platforms"]) == set(PYTHONS)
    kernels = under("physics_core/kernel/built/", files)
    assert sorted(map(platform_of, kernels.values())) == sorted(PYTHONS)
    assert all(platform_of(data) in name for name, data in kernels.items())
    assert {"LICENSE", *(f"licenses/{name}.txt" for name in (*found, "zig"))} <= set(files)


def test_no_two_wheels_of_a_platform_have_the_same_project(archive):
    """Blender 4.2.0 would install only one of them, whichever Python it was for."""
    names = under("wheels/", files_in(archive))
    keys = {(name.split("-")[0], *wheels.Wheel(name, "").platforms) for name in names}
    assert len(keys) == len(names)


def test_the_zip_has_the_policies_and_the_training_code_but_none_of_the_extra(archive):
    files = files_in(archive)
    policy = "presets/policies/demo_walk.npz"
    assert files[policy] == (ROOT / policy).read_bytes()
    assert {"physics_core/control/learned/__init__.py", "physics_core/training/plan.py"} <= set(
        files
    )
    assert all(name.startswith(("pybullet", "msgspec")) for name in under("wheels/", files))
    assert not {part for name in files for part in Path(name).parent.parts} & set(LIBRARIES)


def test_the_matrix_fails_a_zip_that_cannot_simulate(archive, tmp_path):
    with zipfile.ZipFile(broken := tmp_path / archive.name, "w") as contents:
        for name, data in files_in(archive).items():
            if name != "presets/human.json":
                contents.writestr(name, data)
    python = bare_python(tmp_path / "python", "bpy", "numpy*")
    with pytest.raises(CheckError, match=r"human\.json"):
        check_zip(broken, Blender([str(python)], {}))


def test_the_lock_has_the_hash_of_every_bundled_wheel_and_no_address():
    lock = LOCK.read_text(encoding="utf-8")
    pins = wheels.PINS | wheels.MSGSPEC_PINS
    assert [name for name, sha256 in pins.items() if sha256 not in lock] == []
    assert "://" not in lock


def locked(lock):
    lines = re.findall(r"(?m)^(\w.*) \\\n +--hash", lock.read_text(encoding="utf-8"))
    return {pin.name: pin for pin in map(Requirement, lines) if applies(pin)}


def applies(requirement):
    return requirement.marker is None or requirement.marker.evaluate({"extra": ""})


def test_the_locks_have_all_that_the_extra_needs_but_pytorch_and_cuda():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extra = project["optional-dependencies"]["learn"]
    assert TORCH in extra
    names = (Requirement(line).name.removesuffix("-core") for line in extra)
    assert {name.replace("-", "_") for name in names} == set(LIBRARIES)
    assert "://" not in LEARN_LOCK.read_text(encoding="utf-8")
    base, added = locked(LOCK), locked(LEARN_LOCK)
    assert not base.keys() & added.keys()

    pins, left_to_pip = base | added, ("torch", "triton", "cuda-", "nvidia-")
    assert not [name for name in pins if name.startswith(left_to_pip)]
    needs = [
        *extra,
        *(line for name in [*added, "torch"] for line in metadata.requires(name) or []),
    ]
    for need in filter(applies, map(Requirement, needs)):
        if not (name := canonicalize_name(need.name)).startswith(left_to_pip):
            (pin,) = pins[name].specifier
            assert pin.version in need.specifier, need


def test_the_extra_is_installed_only_when_asked_for_and_only_once(tmp_path, monkeypatch):
    python = environment.python_in(tmp_path)
    python.parent.mkdir()
    python.touch()
    installed = []
    monkeypatch.setattr(environment, "_VENV", tmp_path)
    monkeypatch.setattr(environment, "_install", lambda _: installed.append("base"))
    monkeypatch.setattr(environment, "_install_learn", lambda _: installed.append("learn"))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: None)
    environment.set_up()
    assert installed == ["base"]
    for learn in (True, False, True):
        environment.set_up(learn=learn)
    assert installed == ["base", "learn"]


@pytest.mark.parametrize(("status", "kept"), [(0, "new"), (3, "old")])
def test_the_shipped_policy_is_replaced_only_by_a_finished_run(tmp_path, monkeypatch, status, kept):
    (command := tmp_path / "poise").write_text(f'#!/bin/sh\nprintf new >"$4"\nexit {status}\n')
    command.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    (preset := tmp_path / "walk.npz").write_text("old")
    assert demo_policy.remake_policy(tmp_path / "out", preset) == status
    assert preset.read_text() == kept
    with bpy.data.libraries.load(str(tmp_path / "out" / "demo_character.blend")) as (saved, _):
        assert (len(saved.armatures), len(saved.actions)) == (1, 1)


def test_a_download_that_was_changed_is_not_used(tmp_path, monkeypatch):
    wheel = wheels.choose_wheels()["windows-x64"][0]
    (tmp_path / wheel.name).write_bytes(b"changed")
    monkeypatch.setattr(wheels, "_DOWNLOADS", tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(subprocess.CalledProcessError):
        wheels.fetch(wheel)


def test_a_studios_wheel_replaces_only_the_pin_that_it_covers(tmp_path, monkeypatch):
    monkeypatch.setattr(slimming, "_CACHE", tmp_path / "slim")
    own = studio_wheel(tmp_path, "pybullet-3.2.9-cp311-cp311-win_amd64.whl")
    pinned, chosen = wheels.choose_wheels(), wheels.choose_wheels([own])
    first, *rest = chosen.pop("windows-x64")
    assert (first.own, rest) == (own, pinned.pop("windows-x64")[1:])
    assert chosen == pinned
    slim = files_in(slimming.module_wheel(first, "windows-x64"))
    assert slim["pybullet.pyd"] == files_in(own)["pybullet.pyd"]
    assert not any("pybullet_data" in name for name in slim)


@pytest.mark.parametrize(
    ("name", "module_name", "words"),
    [
        ("pybullet-3.2.9-cp312-cp312-win_amd64.whl", "pybullet.pyd", "for no Blender"),
        ("pybullet-3.2.9-cp311-cp311-win32.whl", "pybullet.pyd", "for no Blender"),
        ("renamed.whl", "pybullet.pyd", "for no Blender"),
        ("other-1.0-cp311-cp311-win_amd64.whl", "other.pyd", "no wheel of the pybullet"),
    ],
)
def test_a_wheel_that_cannot_work_is_refused(tmp_path, name, module_name, words):
    with pytest.raises(SetupError, match=words):
        build_extension(tmp_path / "dist", [studio_wheel(tmp_path, name, module_name)])
    assert not (tmp_path / "dist").exists()


def test_each_platforms_zip_has_its_own_kernel_and_its_wheels_unmodified(tmp_path):
    tags = ("manylinux_2_28_x86_64", "win_amd64", "macosx_11_0_universal2")
    names = [f"pybullet-3.2.9-{cp}-{cp}-{tag}.whl" for cp in wheels.PYTHONS for tag in tags]
    own = [studio_wheel(tmp_path, name) for name in names]
    platforms = []
    for path in build_per_platform(tmp_path / "dist", own):
        files = files_in(path)
        (platform,) = manifest_in(files)["platforms"]
        (kernel,) = under("physics_core/kernel/built/", files).values()
        assert platform_of(kernel) == platform
        assert platform.replace("-", "_") in path.name
        carried = under("wheels/", files)
        studios = {name for name in carried if name.startswith("pybullet")}
        assert (len(studios), len(carried)) == (2, 4)
        assert all(carried[name] == (tmp_path / name).read_bytes() for name in studios)
        for name in carried.keys() - studios:
            assert hashlib.sha256(carried[name]).hexdigest() == wheels.MSGSPEC_PINS[name]
        platforms.append(platform)
    assert sorted(platforms) == sorted(PYTHONS)


@pytest.fixture
def checkout(tmp_path):
    """A copy, because setuptools builds inside the source folder."""
    skipped = shutil.ignore_patterns(".*", "build", "built", "dist", "docs", "out")
    return shutil.copytree(ROOT, tmp_path / "any name", ignore=skipped)


def build_wheel(python, checkout):
    pip = [sys.executable, "-m", "pip", "--python", python, "wheel", "--verbose", "--no-deps"]
    output = run([*pip, "--no-index", "--no-build-isolation", checkout], checkout.parent)
    return next(checkout.parent.glob("poise-*.whl")), output


def test_pip_gives_a_command_that_works_outside_the_checkout(checkout, walk_file, tmp_path):
    wheel, _ = build_wheel(sys.executable, checkout)
    shutil.rmtree(checkout)
    python = bare_python(tmp_path / "python", "bpy", "msgspec", "numpy*", "pybullet.*")
    pip = [sys.executable, "-m", "pip", "--python", python]
    run([*pip, "install", "--no-deps", "--no-index", wheel], tmp_path)

    run([python.with_name("poise"), "bake", walk_file, "--out", "baked"], tmp_path)
    report = json.loads((tmp_path / "baked" / "walk.report.json").read_text(encoding="utf-8"))
    assert (report["source_action"], report["fell_at"]) == ("Walk", None)
    loads = "from poise.physics_core.kernel import LIBRARY; assert LIBRARY"
    run([python, "-c", loads], tmp_path, POISE_KERNEL="1")


def test_with_no_compiler_the_wheel_warns_and_has_everything_else(checkout, archive, tmp_path):
    (checkout / "physics_core" / "new").mkdir()
    (checkout / "physics_core" / "new" / "table.csv").touch()
    policy = checkout / "presets" / "policies" / "demo_walk.npz"
    for by_product in (checkpoint_path(policy), curve_path(policy)):
        by_product.touch()
    python = bare_python(tmp_path / "python", "setuptools*", "_distutils_hack", "distutils*.pth")
    wheel, output = build_wheel(python, checkout)
    assert "NumPy twin will run" in output
    assert wheel.name.endswith("-py3-none-any.whl")
    packaged = {name.removeprefix("poise/") for name in files_in(wheel) if "-info/" not in name}
    others = ("wheels/", "licenses/", "LICENSE", "blender_manifest", "physics_core/kernel/built/")
    zipped = {name for name in files_in(archive) if not name.startswith(others)}
    assert packaged == zipped | {"physics_core/new/table.csv"}
    assert {"presets/gaits/walk.json", "physics_core/control/simbicon/controller.py"} <= zipped
    assert files_in(wheel)["poise/presets/policies/demo_walk.npz"] == policy.read_bytes()
