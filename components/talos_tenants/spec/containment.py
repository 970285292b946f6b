"""Keeps a fault of ours, which one stack's file sets off, from costing the other stacks their verdicts."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from talos_tenants.spec.problems import Code, Problem, Refused


@contextmanager
def contained(file: str | None) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except Exception as error:
        # The error's own text may quote a secret.
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = (
            f"talos-tenants failed on this stack, with {type(error).__name__} at "
            f"{Path(place.filename).name}:{place.lineno}. Undo the last edit, and report it as a bug."
        )
        raise Refused([Problem((), message, Code.INTERNAL, file=file)]) from error
