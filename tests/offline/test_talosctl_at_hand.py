"""`check` also asks a talosctl of the pool's minor, and the fleet's workflows install one."""

import hashlib
import os
import subprocess

import pytest

from support.files import SMALL, read, tenantctl

PATCHES = "nodePools.general.talos.patches"
OLD_TALOS = {"cluster.talos.version": "v1.12.6"}


def volume(match):
    provisioning = {"diskSelector": {"match": match}, "minSize": "1GB"}
    return {"apiVersion": "v1alpha1", "kind": "UserVolumeConfig", "name": "a", "provisioning": provisioning}


WRONG_TYPE = volume("disk.serial == 5")


@pytest.fixture
def calls(tmp_path, programs, monkeypatch):
    """Puts the real talosctl on the PATH, behind a script that logs what it is given."""
    (folder := tmp_path / "bin").mkdir()
    (log := tmp_path / "calls").touch()
    (script := folder / "talosctl-1.12").write_text(
        f'#!/bin/sh\n[ "$1" = validate ] && {{ echo CALL; cat "$5"; }} >> {log}\n'
        f'exec {programs}/talosctl "$@"\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")
    return log


def test_it_refuses_what_only_talosctl_sees(files, calls, monkeypatch):
    files.write("acme-test", SMALL, {**OLD_TALOS, PATCHES: [WRONG_TYPE]})
    assert "talosctl v1.12.6 refuses the patched config" in files.ctl("check", status=1).output
    monkeypatch.setenv("PATH", os.defpath)
    files.ctl("check")


def test_a_secret_elsewhere_in_the_config_does_not_soften_its_refusal(files, calls):
    auth = {"username": "a", "password": {"fromSecret": "a"}}
    patches = [{"machine": {"registries": {"config": {"a": {"auth": auth}}}}}, WRONG_TYPE]
    files.write("acme-test", SMALL, {**OLD_TALOS, PATCHES: patches})
    assert "refuses the patched config" in files.ctl("check", status=1).output


def test_a_config_that_crashes_it_is_refused(files, tmp_path, monkeypatch):
    """A script stands in, since our own checks come first for each crash that is known."""
    (script := tmp_path / "talosctl").write_text(
        '#!/bin/sh\n[ "$1" = version ] && exec echo v1.12.6\necho "panic: nil pointer" >&2\nexit 2\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.defpath}")
    files.write("acme-test", SMALL, {**OLD_TALOS, PATCHES: [volume("!system_disk")]})
    assert "crashes on the patched config" in files.ctl("check", status=1).output


def test_a_talosctl_of_another_minor_is_not_asked(files, calls):
    files.write("acme-test", SMALL, {PATCHES: [WRONG_TYPE]})
    files.ctl("check")
    assert calls.read_text() == ""


def test_an_older_patch_release_is_not_asked_about_a_newer_field(files, calls):
    newer = {"apiVersion": "v1alpha1", "kind": "OOMConfig", "strictCgroupClassOrdering": True}
    pool = {"nodePools.general.talos": {"version": "v1.12.9", "patches": [newer]}, "cluster.edition": 1}
    files.write("acme-test", SMALL, pool)
    assert "talosctl v1" not in files.ctl("check").output


def test_it_runs_once_for_stacks_with_the_same_patches(files, calls):
    for stack in ("acme-a", "acme-b"):
        files.write(stack, SMALL, {**OLD_TALOS, PATCHES: [volume("!system_disk")]})
    files.ctl("check")
    assert calls.read_text().count("CALL") == 1


def test_it_is_given_no_secret(files, calls):
    auth = {"username": "a", "password": "an-example-value"}
    in_a_document = {"apiVersion": "v1alpha1", "kind": "RegistryAuthConfig", "name": "b", **auth}
    patches = [{"machine": {"registries": {"config": {"a": {"auth": auth}}}}}, in_a_document]
    files.write("acme-test", SMALL, {**OLD_TALOS, "cluster.edition": 1, PATCHES: patches})
    assert "talosctl v1" not in files.ctl("check").output
    assert "CALL" in calls.read_text()
    assert "an-example-value" not in calls.read_text()


@pytest.mark.parametrize(("download", "installs"), [(b"a program", True), (b"another program", False)])
def test_the_workflows_install_only_what_has_its_checksum(tmp_path, download, installs):
    """A folder stands in for Talos's releases."""
    tenantctl("init", tmp_path / "fleet")
    steps = read(tmp_path / "fleet/.github/actions/setup/action.yml")["runs"]["steps"]
    (step,) = [step for step in steps if step.get("name") == "Install talosctl"]
    (release := tmp_path / "v1.13.9").mkdir()
    (release / "talosctl-linux-amd64").write_bytes(download)
    (release / "sha256sum.txt").write_text(
        f"{hashlib.sha256(b'a program').hexdigest()}  talosctl-linux-amd64\n"
    )
    variables = {"VERSIONS": "v1.13.9", "RELEASES": tmp_path.as_uri(), "RUNNER_TEMP": tmp_path}
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", step["run"]],
        env={**os.environ, **variables, "GITHUB_PATH": tmp_path / "path"},
        capture_output=True,
        check=False,
    )
    assert (result.returncode == 0, (tmp_path / "talosctl/talosctl-1.13").exists()) == (installs, installs)
