"""Reading a user's text in a Python that lacks charset-normalizer, as Debian's Blender may."""

import sys

import pytest

from poise.physics_core.errors import InputError
from poise.physics_core.files.decoding import decoded


def test_without_the_detector_utf_8_is_read_and_a_code_page_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "charset_normalizer", None)
    for encoding in ("utf-8", "utf-8-sig"):
        assert decoded("JOINT Tête".encode(encoding), "walk.bvh") == "JOINT Tête"
    with pytest.raises(InputError, match=r"walk\.bvh.*save it as UTF-8"):
        decoded("JOINT Tête".encode("cp1252"), "walk.bvh")
