"""Encrypted stack files, and a git repository around them."""

import base64
import json
import os
import subprocess
import sys

from support.files import SEED, SMALL, read
from talos_tenants.yaml_text import dump
from talos_tenants_cli.keys.cipher import Cipher
from talos_tenants_cli.keys.derive import derive_key

ROOT_KEY = "q0T3mVx7Lr2ZbN8cKd5WfY1hJs9GuA4ePi6RoXwE+Cn="
SHARED = "the passphrase of every tenant"
WITH_ROOT = {"TALOS_TENANTS_ROOT_KEY": ROOT_KEY, "PULUMI_CONFIG_PASSPHRASE": SHARED}
USES_X = {"cluster.addons.cilium.values": {"token": {"fromSecret": "x"}}}


def git(folder, *arguments, **environment):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    command = ["git", "-C", folder, *author, *arguments]
    return subprocess.check_output(command, env={**os.environ, **environment}, text=True)


def commit(files, **environment):
    if not (files.root / ".git").exists():
        git(files.root, "init", "--quiet", "--initial-branch=main")
    git(files.root, "add", "stacks")
    git(files.root, "commit", "--quiet", "--allow-empty", "--message=change", **environment)


def on_passphrase(passphrase=SHARED):
    """With a salt as Pulumi makes it."""
    salt = f"v1:{base64.b64encode(os.urandom(8)).decode()}:"
    return Cipher(passphrase, salt + Cipher(passphrase, salt).encrypt(b"pulumi"))


def write_encrypted(files, stack, cipher=None, config=SMALL, **secrets):
    cipher = cipher or on_passphrase()
    own = {f"talos-tenants:{key}": value for key, value in config.items()}
    if "cluster" in config:
        own["talos-tenants:seed"] = {"secure": cipher.encrypt(SEED.encode())}
    if secrets:
        own["talos-tenants:secrets"] = {k: {"secure": cipher.encrypt(v.encode())} for k, v in secrets.items()}
    files.path(stack).write_text(dump({"encryptionsalt": cipher.salt, "config": own}))
    return cipher


def write_copy(files, stack, victim, config=SMALL):
    """The salt of `victim`, which is a file's data, and its seed's ciphertext as the secret `x`."""
    own = {f"talos-tenants:{key}": value for key, value in config.items()}
    own["talos-tenants:secrets"] = {"x": victim["config"]["talos-tenants:seed"]}
    header = {key: value for key, value in victim.items() if key != "config"}
    files.path(stack).write_text(dump({**header, "config": own}))


def data_of(files, stack):
    return read(files.path(stack))


_SPY = """#!{python} -S
import json, os, pathlib, sys, time
config = pathlib.Path(os.environ.get("KUBECONFIG", os.devnull))
files = config.parent.glob("*") if config.is_file() else ()
files = {{path.name: path.read_text() for path in files if path.is_file()}}
run = {{"arguments": sys.argv[2:], "environment": dict(os.environ), "files": files}}
with open({log!r}, "a") as log:
    print(json.dumps(run), file=log)
{then}
"""


class PulumiSpy:
    """A `pulumi` that notes its arguments, its environment and the folder of its kubeconfig."""

    def __init__(self, root, then):
        """`then` is Python."""
        self.folder = root / "spy"
        self.folder.mkdir(exist_ok=True)
        self._log = self.folder / "runs"
        self._log.write_text("")
        (self.folder / "pulumi").write_text(_SPY.format(python=sys.executable, log=str(self._log), then=then))
        (self.folder / "pulumi").chmod(0o755)

    def runs(self, stack=None):
        runs = map(json.loads, self._log.read_text().splitlines())
        return [run for run in runs if stack is None or f"--stack={stack}" in run["arguments"]]


def own_key(key_id):
    return Cipher.fresh(derive_key(ROOT_KEY, key_id), key_id)
