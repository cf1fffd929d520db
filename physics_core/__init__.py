"""Ragdolls, controllers and the stepping loop, in SI units with Z up. Knows nothing of Blender."""

import os
import sys
from pathlib import Path

if sys.platform == "win32" and Path(sys.executable).match("*/python/bin/python.exe"):
    # PyBullet needs Microsoft's C++ runtime, which Windows lacks. Blender's Python does not look
    # in the folder where Blender keeps it. Every child process passes here before it needs it.
    for _runtime in Path(sys.executable).parents[3].glob("blender.crt"):
        os.add_dll_directory(str(_runtime))
