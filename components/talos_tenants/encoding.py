"""Hashes and base64 of plain values."""

import base64
import hashlib
import json
from typing import Any


def digest(tree: Any, length: int = 10) -> str:
    """A hash of plain content. Object names rest on it, so its encoding is frozen."""
    text = json.dumps(tree, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def b64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def unb64(text: str) -> str:
    return base64.b64decode(text).decode()
