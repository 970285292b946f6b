"""The sandbox's stand-in signer, as a process on the files of a derived identity."""

import subprocess
import sys
from contextlib import contextmanager

from talos_tenants.talos import identity
from talos_tenants_cli.sandbox.processes import free_port

COMMAND = [sys.executable, "-m", "talos_tenants_cli.sandbox.signer"]
_FILES = {
    "CA_CERT_PATH": identity.CA_BUNDLE,
    "CA_KEY_PATH": identity.CA_KEY,
    "TLS_CERT_PATH": identity.SIGNER_CERTIFICATE,
    "TLS_KEY_PATH": identity.SIGNER_KEY,
}


def environment(folder, values):
    for variable, slot in _FILES.items():
        (folder / variable).write_text(values[slot.name])
    paths = {variable: str(folder / variable) for variable in _FILES}
    return {**paths, "PORT": str(free_port()), "TALOS_TOKEN": values["machine-token-1"]}


@contextmanager
def stand_in_signer(folder, values):
    """Yields its port."""
    settings = environment(folder, values)
    with subprocess.Popen(COMMAND, env=settings, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "listens" in process.stdout.readline()
            yield int(settings["PORT"])
        finally:
            process.kill()
