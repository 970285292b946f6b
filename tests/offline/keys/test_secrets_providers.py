"""The grant `secretsProviders`."""

import pytest

from support.files import SMALL
from talos_tenants.yaml_text import dump

RULE = "secrets-provider-allowed"
KMS, VAULT = "awskms://alias/acme*", "azurekeyvault://acme*.vault.azure.net/keys/*"


def write(files, **header):
    files.path("acme-a").write_text(dump({**header, "config": SMALL}))


@pytest.mark.parametrize(
    ("grant", "provider", "is_allowed"),
    [
        ([], "passphrase", True),
        ([], "default", True),
        ([], "awskms://alias/acme", False),
        ([KMS], "awskms://alias/acme-prod?region=eu-west-1", True),
        ([KMS], "awskms://alias/globex", False),
        ([KMS], "awskms://alias/acme?endpoint=https://kms.example.org", False),
        ([KMS], "awskms://alias/acme?region=eu-west-1&profile=admin", False),
        ([KMS], "awskms://alias/acme?region=x;profile=admin", False),
        ([f"{KMS}?profile=acme"], "awskms://alias/acme?profile=acme", True),
        ([f"{KMS}?region=eu-*"], "awskms://alias/acme?region=us-east-1", False),
        (["hashivault://acme*"], "hashivault://acme/../globex", False),
        (["hashivault://acme*"], "hashivault://acme/%2e%2e/globex", False),
        ([VAULT], "azurekeyvault://acme1.vault.azure.net/keys/main/3", True),
        ([VAULT], "azurekeyvault://acme.example.org/x.vault.azure.net/keys/main", False),
        ([VAULT], "azurekeyvault://acme.example.org#.vault.azure.net/keys/main", False),
        (["gcpkms://*"], "gcpkms://projects/p/locations/l/keyRings/r/cryptoKeys/k", True),
        (["*"], "awskms://alias/any?profile=any", True),
    ],
)
def test_a_provider_needs_its_grant(files, grant, provider, is_allowed):
    files.edit_platform({"tenants.acme.secretsProviders": grant})
    write(files, secretsprovider=provider)
    assert files.rules() == (set() if is_allowed else {RULE})


def test_a_data_key_needs_it_too(files):
    files.edit_platform({"tenants.acme.secretsProviders": []})
    write(files, encryptedkey="AAAA")
    assert files.rules() == {RULE}


def test_an_omitted_grant_warns_in_edition_1_and_refuses_in_edition_2(files):
    write(files, secretsprovider="hashivault://user:hunter2@acme?token=hunter2")
    assert files.rules() == set()
    assert "grant-omitted" in files.rules(level="advisory")
    files.edit_platform({"edition": 2})
    refusal = files.ctl("check", status=1).stderr
    assert RULE in refusal and "hunter2" not in refusal
