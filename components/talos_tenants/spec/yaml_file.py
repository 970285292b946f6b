"""Reads a YAML file as Pulumi does, within limits, and finds the line of a setting.

Pulumi reads with Go's yaml.v3, whose plain scalars differ from PyYAML's: `on` and `52:54:00` are
text, `1e10` is a number, and a repeated key is an error.
"""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any

import yaml

from talos_tenants.spec import pulumi_scalars
from talos_tenants.spec.problems import Problem, Refused
from talos_tenants.trees import TreePath, walk

MAX_BYTES = 4 << 20
MAX_DEPTH = 64
MAX_VALUES = 500_000
"""After aliases are expanded."""
MAX_CHARACTERS = 2 * MAX_BYTES
"""Of all keys and values, likewise."""
CONFIG_PREFIX = "talos-tenants:"

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_MAY_BE_A_NUMBER = "0123456789+-."
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]*|(?P<octal>0[0-7]*))")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:[Tt](\d\d?):(\d\d?):(\d\d?)Z| (\d\d?):(\d\d?):(\d\d?))?", re.ASCII
)
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Rewritten(Enum):
    """An unquoted scalar that does not arrive as it is spelt."""

    NUMBER = auto()
    """Or a boolean. It is the same value, and another text."""
    TEXT = auto()
    """A time or a key, which stays text."""


class _Unreadable(Exception):
    def __init__(self, message: str, line: int) -> None:
        self.message, self.line = message, line


def plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _MAY_BE_A_NUMBER:
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        if len(digits) > 70 or not -(2**63) <= (number := int(digits, 8 if match["octal"] else 0)) < 2**63:
            raise ValueError("this number is too large for Pulumi. Put it in quotes.")
        return number
    if _FLOAT.fullmatch(digits):
        value = float(digits)
        if abs(value) == float("inf"):
            return text
        return int(value) if value.is_integer() and abs(value) < 1e21 else value
    if _NOT_FINITE.fullmatch(text):
        raise ValueError("Pulumi cannot store this as a number. Put it in quotes.")
    if match := _TIME.fullmatch(text):
        year, month, day, hour, minute, second = [*(int(n) for n in match.groups() if n), 0, 0, 0][:6]
        try:
            return f"{datetime(year, month, day, hour, minute, second, tzinfo=UTC):%Y-%m-%d %X} +0000 UTC"
        except ValueError:
            return text
    return text


def _resolved(event: Any, path: TreePath) -> Any:
    try:
        value = plain_scalar(event.value)
    except ValueError as error:
        raise _Unreadable(str(error), event.start_mark.line + 1) from None
    return pulumi_scalars.as_value(event.value, value) if path[:1] == ("config",) else value


class _Builder:
    """Builds data from parser events, so that limits apply before anything is expanded."""

    def __init__(self, text: str, lines: dict[TreePath, int] | None, *, marks: bool = False) -> None:
        """With `marks`, what is rewritten stands in the data as such, and so follows its aliases."""
        self.next_event: Any = yaml.CSafeLoader(text).get_event
        self.lines = lines
        self.marks, self.has_rewritten = marks, False
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.count = 0
        self.characters = 0
        self.deepest = 0

    def document(self) -> Any:
        documents: list[Any] = []
        while type(event := self.next_event()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent:
                documents.append(self.value(root := self.next_event(), ()))
                if len(documents) > 1 and documents[-1] is not None:
                    message = "Pulumi reads only the first YAML document. Remove the `---` before this one."
                    raise _Unreadable(message, root.start_mark.line + 1)
        return documents[0] if documents else None

    def value(self, event: Any, path: TreePath) -> Any:
        kind, before, characters_before, depth = type(event), self.count, self.characters, len(path)
        self.count += 1
        outer, self.deepest = self.deepest, depth
        result: Any
        if kind is yaml.ScalarEvent:
            result = self.scalar(event, path)
        elif kind is yaml.AliasEvent:
            result = self.alias(event)
        elif depth < MAX_DEPTH:
            result = self.mapping(path) if kind is yaml.MappingStartEvent else self.sequence(path)
        else:
            self.deepest += 1
        if self.deepest > MAX_DEPTH:
            raise _Unreadable(_TOO_DEEP, event.start_mark.line + 1)
        if self.count > MAX_VALUES:
            message = f"more than {MAX_VALUES:,} values once aliases are expanded. Split the file."
            raise _Unreadable(message, event.start_mark.line + 1)
        if self.characters > MAX_CHARACTERS:
            message = f"more than {MAX_CHARACTERS >> 20} MiB of text once aliases are expanded. Use fewer."
            raise _Unreadable(message, event.start_mark.line + 1)
        if event.anchor and kind is not yaml.AliasEvent:
            size = (self.count - before, self.characters - characters_before, self.deepest - depth)
            self.anchors[event.anchor] = (result, *size)
        self.deepest = max(outer, self.deepest)
        return result

    def scalar(self, event: Any, path: TreePath) -> Any:
        tag, text = event.tag, event.value
        self.characters += len(text)
        if tag and tag.rpartition(":")[2] not in ("str", "int", "float", "bool", "null"):
            raise _Unreadable("YAML tags are not supported. Write a plain value.", event.start_mark.line + 1)
        if tag.endswith(":str") if tag else event.style:
            return text
        if text in _WORDS:
            value = _WORDS[text]
        elif text[0] in _MAY_BE_A_NUMBER:
            value = _resolved(event, path)
        else:
            return text
        if value is None or text == (str(value).lower() if isinstance(value, bool) else str(value)):
            return value
        self.has_rewritten = True
        if self.marks:
            return Rewritten.TEXT if isinstance(value, str) else Rewritten.NUMBER
        return value

    def key(self, event: Any, path: TreePath) -> str:
        """Of a map inside a value of `config`, whose keys Pulumi reads as it does values."""
        text: str = event.value
        if event.style or event.tag or len(path) < 2 or path[0] != "config":
            return text
        return pulumi_scalars.as_key(text, _resolved(event, path))

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            message = f"no anchor &{event.anchor} ends above this alias. Define it, or quote the text."
            raise _Unreadable(message, event.start_mark.line + 1)
        result, count, characters, height = self.anchors[event.anchor]
        self.count += count
        self.characters += characters
        self.deepest += height
        return result

    def sequence(self, path: TreePath) -> list[Any]:
        items: list[Any] = []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            here = (*path, len(items))
            if self.lines is not None:
                self.lines[here] = event.start_mark.line + 1
            items.append(self.value(event, here))
        return items

    def mapping(self, path: TreePath) -> dict[str, Any]:
        entries: dict[Any, Any] = {}
        inherited: list[Any] = []
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            line = event.start_mark.line + 1
            if type(event) is not yaml.ScalarEvent:
                raise _Unreadable("a key must be plain text. Quote a value that starts with {{.", line)
            key = event.value
            self.characters += len(key)
            if key in _WORDS or key[0] in _MAY_BE_A_NUMBER:
                key = self.key(event, path)
            if key in entries:
                raise _Unreadable(f"the key {key} is repeated. Keep one of them.", line)
            if self.lines is not None:
                self.lines[(*path, key.removeprefix(CONFIG_PREFIX))] = line
            value = self.value(self.next_event(), (*path, key.removeprefix(CONFIG_PREFIX)))
            if key == "<<" and not event.style:
                sources = value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in sources):
                    raise _Unreadable("`<<` merges maps only. Point it at an anchor on a map.", line)
                inherited += sources
                continue
            entries[key] = value
            if key != event.value:
                self.has_rewritten = True
                if self.marks:
                    entries[key] = Rewritten.TEXT
        if not inherited:
            return entries
        return {key: value for source in (*reversed(inherited), entries) for key, value in source.items()}


def _decode(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise _Unreadable(f"the file is larger than {MAX_BYTES >> 20} MiB. Split it.", 1)
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), "utf-8")
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _Unreadable("the file is not UTF-8. Save it as UTF-8.", line) from None


def _syntax_error(text: str, error: yaml.YAMLError) -> _Unreadable:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return _Unreadable("the file has control characters. Save it as plain UTF-8 text.", 1)
    if "nesting depth" in str(error):
        return _Unreadable(_TOO_DEEP, mark.line + 1)
    source = "".join(text.splitlines()[mark.line : mark.line + 1])
    if "\t" in source[: len(source) - len(source.lstrip())]:
        way_out = "Indent with spaces, not tabs."
    elif source.startswith(("<<<<<<<", "=======", ">>>>>>>")) or "\n<<<<<<< " in text:
        way_out = "Finish the merge: the file has conflict markers."
    elif source.lstrip().startswith("```"):
        way_out = "Remove the ``` lines: they are Markdown."
    elif "\u00a0" in text:
        way_out = "The file has no-break spaces. Replace them with ordinary ones."
    else:
        way_out = "Check the indentation and the quotes here and on the line above."
    return _Unreadable(
        f"not valid YAML: {getattr(error, 'problem', 'syntax error')}. {way_out}", mark.line + 1
    )


@dataclass(frozen=True)
class YamlFile:
    name: str
    content: bytes
    data: Any
    has_rewritten: bool = False

    @classmethod
    def parse(cls, name: str, content: bytes) -> "YamlFile":
        try:
            text = _decode(content)
            try:
                builder = _Builder(text, None)
                return cls(name, content, builder.document(), builder.has_rewritten)
            except yaml.YAMLError as error:
                raise _syntax_error(text, error) from None
        except _Unreadable as error:
            raise Refused([Problem((), error.message, file=name, line=error.line)]) from None

    def rewritten(self) -> list[tuple[TreePath, Rewritten]]:
        if not self.has_rewritten:
            return []
        marked = _Builder(_decode(self.content), None, marks=True).document()
        return [(path, value) for path, value in walk(marked) if isinstance(value, Rewritten)]

    def locate(self, problems: Iterable[Problem], under: TreePath = ()) -> list[Problem]:
        """Gives each problem this file's name, and the line of the nearest setting that is written."""
        problems = list(problems)
        lines: dict[TreePath, int] = {}
        if any(problem.file is None for problem in problems):
            _Builder(_decode(self.content), lines).document()

        def line_of(path: TreePath) -> int:
            return next((lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in lines), 1)

        def placed(problem: Problem) -> Problem:
            path = problem.path if problem.path in lines and under else (*under, *problem.path)
            return replace(problem, file=self.name, line=line_of(path))

        return [problem if problem.file else placed(problem) for problem in problems]
