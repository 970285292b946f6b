"""One field, changed in one of the inputs."""

import json
from functools import lru_cache
from itertools import count

import pytest

from support.settings.changes import DERIVED
from support.settings.fields import another
from support.settings.inputs import INPUTS, changed
from support.settings.observe import Folder

TABLES = "tests/support/settings/changes.py"


def folder_maker(tmp_path_factory):
    """Neighbouring cases share their starting point, which is then planned once."""
    root, numbers = tmp_path_factory.mktemp("settings"), count()
    written = lru_cache(16)(lambda text: Folder(root / str(next(numbers)), json.loads(text)))
    return lambda tree: written(json.dumps(tree))


class Case:
    def __init__(self, field, change, folder_of, edits=None):
        self.change, self.folder_of = change, folder_of
        self.tree, self.keys, old = self._start(field, change)
        self.tree = changed(self.tree, edits or {})
        self.before = folder_of(self.tree)
        new = another(old, field.info.annotation) if change.to is DERIVED else change.to
        if new == old and not change.also:
            pytest.fail(f"{field.path} is {new} already. Choose another value in {TABLES}.")
        self.after = self.at(new)

    @staticmethod
    def _start(field, change):
        key = field.steps[-1]
        for name in [change.on] if change.on else INPUTS:
            tree = changed(INPUTS[name], change.given)
            places = [(keys, node) for keys, node in field.places(tree) if change.entry in (None, *keys)]
            for keys, node in places:
                if key in node:
                    return tree, (*keys, key), node[key]
            if places and change.on and change.to is not DERIVED:
                return tree, (*places[0][0], key), None
        pytest.fail(
            f"no input sets {field.path}. Set it in a part of tests/fixtures/golden/stacks that INPUTS in "
            "tests/support/settings/inputs.py takes, "
            f'or add `"{field.path}": Change(VALUE, on=INPUT)` to {TABLES}.'
        )

    def at(self, value):
        return self.folder_of(changed(changed(self.tree, self.change.also), {self.keys: value}))
