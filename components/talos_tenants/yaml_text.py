"""Writes YAML that Go and Python readers agree on."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

# PyYAML would leave these bare, and Go's readers would take them for numbers or booleans.
_AMBIGUOUS = re.compile(r"[-+]?(\.?[0-9][0-9_.]*([eE][-+]?[0-9]+)?|0[oOxXbB][0-9a-fA-F_]+)|[yYnN]")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    ambiguous = text.count(".") < 2 and _AMBIGUOUS.fullmatch(text)
    style = "|" if "\n" in text else "'" if ambiguous else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump_all(documents: Iterable[Any], *, sort_keys: bool = True) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=sort_keys, width=1 << 20, allow_unicode=True)


def dump(document: Any, *, sort_keys: bool = True) -> str:
    return dump_all([document], sort_keys=sort_keys)


def load_all(text: str) -> list[Any]:
    """Reads machine-written YAML. People's files go through `spec.yaml_file`."""
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document is not None]
