"""Edits a stack file, and keeps its comments and layout."""

import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from talos_tenants.spec.yaml_file import CONFIG_PREFIX


def config_key(config: Any, name: str) -> str:
    return name if name in config else CONFIG_PREFIX + name


def edited(original: bytes, edit: Callable[[Any], None]) -> bytes:
    """`edit` changes the whole document in place."""
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(original)
    edit(document)
    yaml.dump(document, text)
    return text.getvalue().replace("\n", "\r\n" if b"\r\n" in original else "\n").encode()


def replace_file(path: Path, content: bytes) -> None:
    # Through a rename, because the file holds the only copy of the seed.
    path = path.resolve()
    staged = path.with_name(f".{path.name}.new")
    staged.write_bytes(content)
    shutil.copymode(path, staged)
    staged.replace(path)


def edit_config(path: Path, edit: Callable[[Any], None], check: Callable[[bytes], None]) -> None:
    """`check` sees the new content first, and may refuse it."""
    content = edited(path.read_bytes(), lambda document: edit(document["config"]))
    check(content)
    replace_file(path, content)
