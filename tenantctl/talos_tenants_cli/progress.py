"""A bar on a terminal, for work long enough to want one."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

import click

T = TypeVar("T")
_FEWEST_ITEMS = 50


def progress(items: Sequence[T], doing: str) -> Iterator[T]:
    hidden = len(items) < _FEWEST_ITEMS or not sys.stderr.isatty()
    with click.progressbar(items, label=doing, file=sys.stderr, hidden=hidden) as bar:
        yield from bar
