"""A Pulumi program that uses the components on their own."""

import json
import shutil

from support.files import PLATFORM, ROOT, SEED, SMALL, VM, edited
from support.project import Project

STACK = "own"
POOL = {"replicas": 1, "backend": VM}
CLUSTER = {"seed": SEED, "settings": SMALL["cluster"], "pools": {"general": POOL}}


class Standalone(Project):
    """Runs tests/programs/standalone.py, in a namespace that does not exist yet."""

    def __init__(self, root, sandbox, clusters, **more):
        super().__init__(root, sandbox, "acme")
        self.namespace += "-own"
        shutil.copy(ROOT / "tests/programs/standalone.py", root / "__main__.py")
        self.wanted = {
            "namespace": self.namespace,
            "provider": {"context": "dc1"},
            "management": {**PLATFORM["managementClusters"]["dc1"], "context": "dc1"},
            "clusters": clusters,
            **more,
        }
        self.want({})
        self.pulumi(STACK, "stack", "init")

    def want(self, edits):
        """The edits hold until the next call."""
        (self.root / "wanted.json").write_text(json.dumps(edited(self.wanted, edits)))

    def refusal(self, edits):
        """Asserts that `up` fails and writes nothing."""
        before = self.generations()
        self.want(edits)
        output = self.up(STACK, ok=False)
        assert self.generations() == before
        return " ".join(output.split())

    def previewed_changes(self, edits):
        """To Kubernetes objects only, since a refused `up` may leave an empty component in the state."""
        self.want(edits)
        steps = json.loads(self.pulumi(STACK, "preview", "--json"))["steps"]
        return [
            (step["op"], step["urn"])
            for step in steps
            if "$kubernetes:" in step["urn"] and step["op"] not in ("same", "read")
        ]
