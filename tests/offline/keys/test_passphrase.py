"""`tenantctl passphrase`, and which key belongs to whom."""

import pytest

from support.files import REMOVE
from support.keys import ROOT_KEY, SHARED, WITH_ROOT, commit, on_passphrase, write_encrypted
from talos_tenants_cli.keys.cipher import Cipher
from talos_tenants_cli.keys.derive import derive_key

OTHER_ROOT = ROOT_KEY[::-1]


def key(files, *arguments, **environment):
    return files.ctl("passphrase", *arguments, env={**WITH_ROOT, **environment}).stdout.strip()


def refusal(files, *arguments, **environment):
    result = files.ctl(*arguments, env={**WITH_ROOT, **environment}, status=1)
    assert result.stdout == ""
    assert ROOT_KEY not in result.stderr and SHARED not in result.stderr
    return result.stderr


def test_the_derivation_is_frozen(files):
    assert (
        key(files, "acme")
        == "tenant-key.acme.2547241969e0ab74e3f13f9f48a5387c6d220a64b7e83ff8f04b66fd8ace5b83"
    )


def test_each_tenant_and_the_platform_has_a_key_of_its_own(files):
    files.edit_platform({"tenants.globex.keyId": "platform"})
    keys = [key(files, who) for who in ("acme", "globex", "--of-platform")]
    keys.append(key(files, "acme", TALOS_TENANTS_ROOT_KEY=OTHER_ROOT))
    assert len({each.rpartition(".")[2] for each in keys}) == 4


def test_the_root_may_be_in_a_file(files):
    (files.root / "root").write_text(f"{ROOT_KEY}\n")
    from_file = {"TALOS_TENANTS_ROOT_KEY": None, "TALOS_TENANTS_ROOT_KEY_FILE": str(files.root / "root")}
    assert key(files, "acme", **from_file) == key(files, "acme")


def test_a_renamed_tenant_keeps_its_key_by_its_id_and_a_new_id_gives_a_new_key(files):
    before = key(files, "acme")
    commit(files)
    files.edit_platform({"tenants.apex": {**files.platform["tenants"]["acme"], "keyId": "acme"}})
    assert "acme has this key too" in refusal(files, "passphrase", "apex")
    files.edit_platform({"tenants.acme": REMOVE})
    commit(files)
    assert key(files, "apex") == before
    files.edit_platform({"tenants.apex.keyId": "apex-2"})
    assert key(files, "apex").rpartition(".")[2] not in before


@pytest.mark.parametrize(
    "edit", [{"tenants.acme": REMOVE}, {"tenants.acme.keyId": "new"}], ids=["removed", "new id"]
)
def test_a_key_that_was_retired_is_never_given_out_again(files, edit):
    platform = files.platform
    write_encrypted(files, "acme-a", Cipher.fresh(key(files, "acme"), "acme"))
    commit(files)
    files.path("acme-a").unlink()
    files.edit_platform(edit)
    commit(files)
    files.write_platform(platform)
    for command in (["passphrase", "acme"], ["new", "acme-b"], ["diff", "--base", "HEAD"]):
        assert "has been given out before" in refusal(files, *command)
    files.edit_platform({"tenants.acme.keyId": "acme-2027"})
    key(files, "acme")
    files.ctl("diff", "--base", "HEAD")


def test_diff_refuses_a_key_that_passes_to_another_tenant(files):
    write_encrypted(files, "acme-a", Cipher.fresh(key(files, "acme"), "acme"))
    commit(files)
    files.edit_platform({"tenants.acme.keyId": "other", "tenants.globex.keyId": "acme"})
    assert "tenants.globex.keyId: the key acme has been" in refusal(files, "diff", "--base", "HEAD")


@pytest.mark.parametrize(
    ("root", "words"),
    [
        ("", "Set TALOS_TENANTS_ROOT_KEY"),
        ("Xy7-short", "too easy"),
        ("Abcdefgh12" * 5, "too easy"),
        ("correct-horse-battery-staple-and-more", "too easy"),
        (SHARED, "shared passphrase"),
        (f"{SHARED}-{ROOT_KEY}", "shared passphrase"),
        (derive_key(ROOT_KEY, "acme"), "one tenant's key"),
    ],
)
@pytest.mark.parametrize("command", [["passphrase", "acme"], ["rekey", "--yes"]], ids=lambda words: words[0])
def test_a_root_that_a_tenant_could_know_is_refused(files, command, root, words):
    assert words in refusal(files, *command, TALOS_TENANTS_ROOT_KEY=root)


def test_the_shared_passphrase_is_known_by_the_stacks_that_it_opens(files):
    write_encrypted(files, "acme-a", on_passphrase(ROOT_KEY))
    assert "is the shared passphrase" in refusal(files, "passphrase", "globex", PULUMI_CONFIG_PASSPHRASE=None)


def test_a_root_that_is_not_the_fleets_is_refused(files):
    write_encrypted(files, "acme-a", Cipher.fresh(key(files, "acme"), "acme"))
    assert "is not the root" in refusal(files, "passphrase", "globex", TALOS_TENANTS_ROOT_KEY=OTHER_ROOT)
    key(files, "globex")


def test_wrong_usage_and_an_unknown_tenant_print_no_key(files):
    files.ctl("passphrase", env=WITH_ROOT, status=2)
    files.ctl("passphrase", "acme", "--of-platform", env=WITH_ROOT, status=2)
    assert "Did you mean acme?" in refusal(files, "passphrase", "acmee")


def test_one_tenants_key_starts_no_stack_of_another(files):
    held = {"TALOS_TENANTS_ROOT_KEY": None, "PULUMI_CONFIG_PASSPHRASE": key(files, "acme")}
    assert "this stack's key is globex" in refusal(files, "new", "globex-a", **held)
    assert not files.path("globex-a").exists()
