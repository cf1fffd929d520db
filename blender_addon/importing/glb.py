"""The container of a binary glTF: a JSON document and one buffer."""

import json
import struct
from typing import Any

_JSON_AT, _CHUNK_HEADER = 20, 8


def unpacked(glb: bytes) -> tuple[dict[str, Any], bytearray]:
    """The document and its buffer."""
    end = _JSON_AT + struct.unpack_from("<I", glb, 12)[0]
    return json.loads(glb[_JSON_AT:end]), bytearray(glb[end + _CHUNK_HEADER :])


def packed(document: dict[str, Any], binary: bytearray) -> bytes:
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = {b"JSON": text + b" " * (-len(text) % 4), b"BIN": bytes(binary)}
    body = b"".join(
        struct.pack("<I4s", len(data), kind) + data for kind, data in chunks.items() if data
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body
