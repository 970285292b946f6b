"""For table tests, whose rows are named for their condition and outcome."""

import json

import pytest


def table(arguments, rows):
    return pytest.mark.parametrize(arguments, rows.values(), ids=list(rows))


def said(problems, rule):
    """A rule's findings as `setting: message`. An invalid stack fails, or it would seem allowed."""
    assert rule == "invalid-setting" or [p for p in problems if p["rule"] == "invalid-setting"] == []
    return [f"{p['setting']}: {p['message']}" for p in problems if p["rule"] == rule]


def checked(files, stack):
    result = files.ctl("check", stack, "--format", "json", status=None)
    report = json.loads(result.stdout)
    problems = [*report["problems"], *(p for each in report["stacks"] for p in each["problems"])]
    assert result.exit_code == any(p["level"] == "mandatory" for p in problems)
    return problems
