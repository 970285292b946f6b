"""Tries a deployed cluster from outside. `run.verify` is the way in, and `results.Report` what it gives."""
