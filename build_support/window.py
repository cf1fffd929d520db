"""Runs the test that clicks through the panel, after setting up a Blender with a window.

The bpy module has no window and Debian 12's Blender is too old, so Debian 13 goes in a folder.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile

from .environment import ROOT, SetupError, install_missing, run_command

_SYSTEM = ROOT / "build" / "window"
_RELEASE = "trixie"
_PACKAGES = ("blender", "python3-numpy", "libgl1-mesa-dri", "libegl1", "libglx-mesa0")
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_REMEDY = "or set POISE_BLENDER to the command of a Blender 4.2 or later."
_UNSHARE = ("unshare", "--mount")
"""What is mounted under this is seen by no other process, and goes when the command ends."""
_ENTER = """
system=$1 temporary=$2; shift 2
for folder in /proc /dev /tmp "$temporary"; do
    mkdir -p "$system$folder"
    mount --rbind "$folder" "$system$folder"
done
exec chroot "$system" /usr/bin/env -u PYTHONPATH PATH=/usr/sbin:/usr/bin "$@"
"""
"""/tmp has the display's socket, and the temporary folder has the test's files."""


def main() -> int:
    environment = dict(os.environ)
    if not environment.get("POISE_BLENDER"):
        _install_blender()
        environment["POISE_BLENDER"] = shlex.join(_inside("blender"))
        environment.pop("DISPLAY", None)  # A desktop's credentials are outside the folder.
    if not (environment.get("DISPLAY") or shutil.which("Xvfb")):
        install_missing("xvfb")
    test = [sys.executable, "-m", "pytest", "tests/ui/test_window.py", *sys.argv[1:]]
    return subprocess.run(test, cwd=ROOT, env=environment).returncode


def _install_blender() -> None:
    """Does nothing if it is there, and starts afresh if it was interrupted."""
    _require_root_on_debian()
    if (stamp := _SYSTEM / "poise.stamp").exists():
        return
    if not shutil.which("debootstrap"):
        install_missing("debootstrap")
    mirror = _debian_mirror()
    print("Installing Debian 13 and its Blender into build/window.", flush=True)
    shutil.rmtree(_SYSTEM, ignore_errors=True)
    _SYSTEM.mkdir(parents=True)
    bootstrap = ["debootstrap", "--variant=minbase", f"--keyring={_KEYRING}", _RELEASE]
    subprocess.run([*_UNSHARE, *bootstrap, _SYSTEM, mirror], check=True)
    apt = _inside("DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq")
    subprocess.run([*apt, "install", "--no-install-recommends", *_PACKAGES], check=True)
    subprocess.run([*apt, "clean"], check=True)
    stamp.touch()


def _require_root_on_debian() -> None:
    if not (shutil.which("apt-get") and shutil.which("unshare")):
        raise SetupError(f"Only Debian can set up Blender's window; run this there, {_REMEDY}")
    if os.geteuid() != 0:
        raise SetupError(f"Setting up Blender's window needs root; run this as root, {_REMEDY}")
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        raise SetupError(f"Root may not mount folders here; allow it (CAP_SYS_ADMIN), {_REMEDY}")


def _debian_mirror() -> str:
    """The one that this machine's apt uses."""
    subprocess.run(["apt-get", "-qq", "update"], check=True)
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    for address in subprocess.check_output(query, text=True).split():
        if address.startswith(("http:", "https:")):
            return address
    raise SetupError(f"No source of apt is a Debian mirror's web address; add one, {_REMEDY}")


def _inside(*command: str) -> list[str]:
    """The command, run in the installed system."""
    return [*_UNSHARE, "sh", "-ec", _ENTER, "sh", str(_SYSTEM), tempfile.gettempdir(), *command]


if __name__ == "__main__":
    run_command(main)
