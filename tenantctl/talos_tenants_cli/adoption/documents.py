"""Reads every YAML document of a file as Helm and kubectl do, within the limits of one stack file."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import yaml

from talos_tenants.spec.problems import Problem, Refused
from talos_tenants.spec.yaml_file import MAX_BYTES, MAX_DEPTH, MAX_VALUES, YamlFile
from talos_tenants.trees import TreePath, walk

MAX_DOCUMENTS = 10_000

# YAML allows `---` at the start of a line only as this marker. Directives belong to the document below.
_START = re.compile(r"^(?:%(?:YAML|TAG) .*\n){0,8}---(?=\s|\Z)", re.MULTILINE)
_LINE_END = re.compile(r"[\n\x85\u2028\u2029]")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?([Tt ][-+\d:.Z ]+)?", re.ASCII)
_DEPTH_CHANGES = {
    yaml.FlowSequenceStartToken: 1,
    yaml.FlowMappingStartToken: 1,
    yaml.FlowSequenceEndToken: -1,
    yaml.FlowMappingEndToken: -1,
}
_BOOLEANS = {
    spelling: meaning
    for meaning, words in (("true", ("y", "yes", "on")), ("false", ("n", "no", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}


@dataclass(frozen=True)
class Document:
    file: YamlFile
    lines_above: int

    def locate(self, problems: Iterable[Problem], under: TreePath = ()) -> list[Problem]:
        return _moved_down(self.file.locate(problems, under), self.lines_above)


def _moved_down(problems: Iterable[Problem], lines: int) -> list[Problem]:
    return [replace(problem, line=(problem.line or 1) + lines) for problem in problems]


def _plain_values(text: str) -> Iterator[yaml.ScalarToken]:
    """Stops at whatever `YamlFile` refuses, which then says why."""
    is_left_alone, depth, count = False, 0, 0
    try:
        for token in yaml.scan(text, yaml.CSafeLoader):
            kind = type(token)
            depth += _DEPTH_CHANGES.get(kind, 0)
            if isinstance(token, yaml.ScalarToken) and token.plain and not is_left_alone:
                count += 1
                yield token
            if depth > MAX_DEPTH or count > MAX_VALUES:
                return
            # Keys are always text here, and a tag gives the type itself. An anchor may follow either.
            if kind is not yaml.AnchorToken:
                is_left_alone = kind in (yaml.KeyToken, yaml.TagToken)
    except yaml.YAMLError:
        return


def _in_pulumis_spelling(text: str) -> str:
    """To Helm `yes` is a boolean and a date is text. To Pulumi, and so to `YamlFile`, neither is."""
    starts = [0, *(match.end() for match in _LINE_END.finditer(text))]
    pieces, done = [], 0
    for token in _plain_values(text):
        spelling = f'"{token.value}"' if _DATE.fullmatch(token.value) else _BOOLEANS.get(token.value)
        if spelling:
            start, end = (starts[mark.line] + mark.column for mark in (token.start_mark, token.end_mark))
            pieces += [text[done:start], spelling]
            done = end
    return "".join([*pieces, text[done:]])


def read_documents(name: str, content: bytes) -> list[Document]:
    """Without the empty ones."""

    def too_much(what: str) -> Refused:
        return Refused([Problem((), f"{what}. Keep only this cluster's resources.", file=name)])

    if len(content) > MAX_BYTES:
        raise too_much(f"the file is larger than {MAX_BYTES >> 20} MiB")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read().lstrip("\ufeff")
    except UnicodeDecodeError:
        raise Refused([Problem((), "the file is not UTF-8. Save it as UTF-8.", file=name)]) from None
    starts = [match.start() for match in _START.finditer(text)]
    if len(starts) > MAX_DOCUMENTS:
        raise too_much(f"more than {MAX_DOCUMENTS:,} documents")
    documents, lines_above, values = [], 0, 0
    for start, end in zip([0, *starts], [*starts, len(text)], strict=True):
        part = text[start:end]
        try:
            file = YamlFile.parse(name, _in_pulumis_spelling(part).encode())
        except Refused as refused:
            raise Refused(_moved_down(refused.problems, lines_above)) from None
        values += sum(1 for _ in walk(file.data))
        if values > MAX_VALUES:
            raise too_much(f"more than {MAX_VALUES:,} values once aliases are expanded")
        if file.data is not None:
            documents.append(Document(file, lines_above))
        lines_above += part.count("\n")
    return documents
