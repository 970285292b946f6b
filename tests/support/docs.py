"""The examples in the docs."""

import re

from support.files import ROOT

PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md")),
]


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def blocks(page, language):
    return blocks_in((ROOT / page).read_text(), language)
