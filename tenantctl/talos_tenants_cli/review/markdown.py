"""The pull-request comment."""

import re
from collections.abc import Iterable

from talos_tenants.spec.problems import Problem, printable
from talos_tenants_cli.options import counted
from talos_tenants_cli.review.compare import FleetChange
from talos_tenants_cli.review.pools import PoolChange
from talos_tenants_cli.review.summary import losses, nodes_of, verdict

MARKER = "<!-- talos-tenants diff -->"
LIMIT = 60_000
"""Bytes. GitHub takes 65,536 characters."""
_ORDER = ("delete", "roll", "create", "update")


def _fence(text: str, shortest: int) -> str:
    return "`" * max(shortest, *(len(run) + 1 for run in re.findall("`*", text)))


def code(text: str, longest: int = 400) -> str:
    """In a code span nothing is markup, a link or a mention."""
    text = printable(text if len(text) <= longest else f"{text[:longest]}...")
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _some(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(code(name, 120) for name in distinct[:most]) + more


def _within(parts: list[str], budget: int, what: str) -> list[str]:
    for index, part in enumerate(parts):
        budget -= len(part.encode()) + 1
        if budget < 0:
            return [
                *parts[:index],
                "",
                f"{len(parts) - index:,} more {what} did not fit. `tenantctl diff` prints them all.",
            ]
    return parts


def _grouped(title: str, entries: Iterable[tuple[str, str]], budget: int) -> list[str]:
    places: dict[str, list[str]] = {}
    for place, text in entries:
        places.setdefault(text, []).append(place)
    lines = [f"- {_some(where)}: {code(text)}" for text, where in places.items()]
    return [f"### {title}", "", *_within(lines, budget, "lines"), ""] if lines else []


def _problems(review: FleetChange, level: str) -> Iterable[tuple[str, str]]:
    def text(problem: Problem) -> str:
        return f"{problem.summary} [{problem.rule}]"

    return ((stack.name, text(p)) for stack in review.stacks for p in stack.problems if p.level == level)


def _row(*cells: str) -> str:
    # GitHub ends a cell at any pipe that has no backslash before it, even in a code span.
    return "| " + " | ".join(cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells) + " |"


def _details(members: list[tuple[str, PoolChange]]) -> str:
    pool, names = members[0][1], [f"{stack}/{pool.name}" for stack, pool in members]
    lines = [printable(line)[:300] for line in pool.config_diff.splitlines()]
    diff = "\n".join([*lines[:200], *(["..."] if len(lines) > 200 else [])])
    title = names[0] if len(names) == 1 else counted(len(names), "pool")
    parts = [
        f"<details><summary>{pool.action}: <code>{title}</code></summary>\n",
        *([f"{_some(names, 40)}\n"] if len(names) > 1 else []),
        *(f"- {code(reason)}" for reason in pool.reasons[:30]),
        *([f"\n{_fence(diff, 3)}diff\n{diff}\n{_fence(diff, 3)}"] if diff else []),
        "\n</details>\n",
    ]
    return "\n".join(parts)


def comment(review: FleetChange) -> str:
    groups: dict[tuple[str, tuple[str, ...], str], list[tuple[str, PoolChange]]] = {}
    clusters: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for stack in review.stacks:
        if stack.reasons:
            clusters.setdefault((stack.action, tuple(stack.reasons)), []).append(stack.name)
        for pool in stack.pools:
            if pool.action != "none":
                groups.setdefault((pool.action, tuple(pool.reasons), pool.config_diff), []).append(
                    (stack.name, pool)
                )
    ordered = sorted(groups.values(), key=lambda members: (_ORDER.index(members[0][1].action), -len(members)))
    rows = []
    for members in ordered:
        pools = [pool for _, pool in members]
        action, nodes = pools[0].action, "" if pools[0].action == "update" else nodes_of(pools)
        shown = f"**{action}**" if action in ("delete", "roll") else action
        stacks, names = _some(stack for stack, _ in members), _some(pool.name for pool in pools)
        rows.append(_row(stacks, names, shown, nodes, _some(pools[0].reasons, 2)))
    rows += [
        _row(_some(names), "(control plane)", action, "", _some(why, 2))
        for (action, why), names in clusters.items()
    ]

    widened = [f"> - {code(line)}" for line in review.widened]
    title = verdict(review) + (", and grants are widened" if widened else "")
    lines = [MARKER, f"## {title}", ""]
    if widened:
        lines += [
            "> [!WARNING]",
            "> This change widens what the platform allows:",
            *_within(widened, 12_000, "grants"),
            "",
        ]
    lines += _grouped("Refused", _problems(review, "mandatory"), 12_000)
    if rows:
        lines += [
            "| Stack | Pool | Action | Nodes | Why |",
            "|---|---|---|---|---|",
            *_within(rows, 16_000, "rows"),
            "",
        ]
    lines += _grouped("Capacity lost", losses(review), 6_000)
    lines += _grouped("Warnings", _problems(review, "advisory"), 4_000)
    details = [
        _details(members)
        for members in ordered
        if members[0][1].config_diff or len(members[0][1].reasons) > 2
    ]
    lines += _within(details, LIMIT - len("\n".join(lines).encode()), "details")
    return "\n".join(lines).rstrip() + "\n"


def refusal(problems: list[Problem]) -> str:
    entries = ((problem.file or "the change", problem.summary) for problem in problems)
    return "\n".join(
        [MARKER, "## Refused: the change cannot be compared", "", *_grouped("Refused", entries, 12_000)]
    )
