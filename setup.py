"""What pyproject.toml cannot say: the package's files, and how its kernel is compiled."""

import runpy
import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

CONTENTS = runpy.run_path("build_support/contents.py")
KERNEL = CONTENTS["kernel_building"]()
TARGET = KERNEL["host_target"]()
WHEEL_PLATFORMS = {
    "linux-x64": "manylinux2014_x86_64",
    "linux-arm64": "manylinux2014_aarch64",
    "windows-x64": "win_amd64",
    "macos-arm64": "macosx_11_0_arm64",
    "macos-x64": "macosx_11_0_x86_64",
}


class BuildPackage(build_py):
    has_kernel = False

    def find_package_modules(self, package, package_dir):
        """The scripts beside __init__.py are no part of the package."""
        return [(package, "__init__", "__init__.py")]

    def run(self):
        package = Path() if self.editable_mode else Path(self.build_lib, "poise")
        if not self.editable_mode:
            shutil.rmtree(package, ignore_errors=True)  # It may hold files since deleted.
        super().run()
        try:
            if TARGET is None:
                raise OSError("it has no build for this platform")
            KERNEL["compile_library"](TARGET, package.resolve() / CONTENTS["KERNEL_FOLDER"])
            self.has_kernel = True
        except (ImportError, OSError, subprocess.CalledProcessError) as fault:
            self.warn(f"The kernel was not compiled, so its slower NumPy twin will run: {fault}")


class BuildWheel(bdist_wheel):
    def get_tag(self):
        """The kernel ties a wheel to a platform, but not to a version of Python."""
        has_kernel = self.distribution.get_command_obj("build_py").has_kernel
        return "py3", "none", WHEEL_PLATFORMS[TARGET] if has_kernel else "any"


setup(
    package_data={"poise": [path.as_posix() for path in CONTENTS["package_files"]()]},
    cmdclass={"build_py": BuildPackage, "bdist_wheel": BuildWheel},
)
