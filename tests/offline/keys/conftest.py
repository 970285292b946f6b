import pytest

from talos_tenants_cli.keys import cipher


@pytest.fixture(autouse=True)
def quick_passphrases(monkeypatch):
    """No Pulumi reads what these tests encrypt. The engine tests use its real count."""
    monkeypatch.setattr(cipher, "_ITERATIONS", 1)
    yield
    cipher._stretched.cache_clear()
