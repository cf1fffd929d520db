"""The script that every Python child starts with: `python launcher.py MODULE [ARGUMENT...]`.

It makes this copy of Poise the package `poise`, whatever its folder is called and whichever copy
that Python has installed, and calls the module's `serve`. Putting the folder above it on the import
path would also bring in its neighbours, such as Blender's NumPy. A spawned child runs this script
again before it imports anything, under another `__name__`, and so gets the same copy.
"""

import sys
from importlib import import_module, util
from pathlib import Path

_PACKAGE = "poise"
_OLDEST_PYTHON = (3, 11)


def _load_package() -> None:
    spec = util.spec_from_file_location(_PACKAGE, Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[_PACKAGE] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[_PACKAGE])


if __name__ in ("__main__", "__mp_main__"):
    if sys.version_info < _OLDEST_PYTHON:
        sys.exit("it is older than Python {}.{}".format(*_OLDEST_PYTHON))
    _load_package()
if __name__ == "__main__":
    import_module(f"{_PACKAGE}.{sys.argv[1]}").serve(*sys.argv[2:])
