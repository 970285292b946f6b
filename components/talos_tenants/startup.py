"""Keeps start-up short."""

import gc
from importlib import import_module
from types import ModuleType


def import_for_good(name: str) -> ModuleType:
    """What an import makes lives until exit, and collecting it takes a quarter of the import's time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        if was_collecting:
            gc.enable()
