"""For table tests, whose rows are named for their condition and outcome."""

import pytest


def table(arguments, rows):
    return pytest.mark.parametrize(arguments, rows.values(), ids=list(rows))


def said(problems, rule):
    """A rule's findings as `setting: message`. An invalid stack fails, or it would seem allowed."""
    assert rule == "invalid-setting" or [p for p in problems if p["rule"] == "invalid-setting"] == []
    return [f"{p['setting']}: {p['message']}" for p in problems if p["rule"] == rule]


def checked(files, stack):
    return files.problems(stack)
