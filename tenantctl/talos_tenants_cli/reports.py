"""Problems in the formats that other programs read."""

from pathlib import Path
from urllib.parse import quote

from talos_tenants.spec.problems import Problem
from talos_tenants.trees import Tree
from talos_tenants_policy.rules import RULES

_IN_PROPERTY = "%\r\n:,"


def _severity(problem: Problem) -> str:
    return "error" if problem.level == "mandatory" else "warning"


def as_json(problem: Problem) -> Tree:
    return {
        "rule": problem.rule,
        "level": problem.level,
        "file": problem.file,
        "line": problem.line,
        "setting": problem.setting,
        "message": problem.message,
    }


def as_workflow_command(problem: Problem) -> str:
    def escaped(text: object, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in str(text))

    properties = {"file": problem.file, "line": problem.line, "title": problem.rule}
    joined = ",".join(f"{key}={escaped(value, _IN_PROPERTY)}" for key, value in properties.items() if value)
    # The runner also takes `##[` anywhere in a line for a command.
    message = escaped(problem.summary, "%\r\n").replace("##[", "## [")
    return f"::{_severity(problem)} {joined}::{message}"


def as_sarif(problems: list[Problem]) -> Tree:
    descriptions = {rule.name: rule.description for rule in RULES}
    rules = [
        {"id": name, "shortDescription": {"text": descriptions.get(name, "A setting that cannot work.")}}
        for name in sorted({problem.rule for problem in problems})
    ]

    def result(problem: Problem) -> Tree:
        place = {
            "artifactLocation": {"uri": quote(Path(problem.file or "").as_posix())},
            "region": {"startLine": problem.line or 1},
        }
        return {
            "ruleId": problem.rule,
            "level": _severity(problem),
            "message": {"text": problem.summary},
            "locations": [{"physicalLocation": place}] if problem.file else [],
        }

    run = {"tool": {"driver": {"name": "tenantctl", "rules": rules}}, "results": [*map(result, problems)]}
    return {"version": "2.1.0", "runs": [run]}
