"""`python -m benchmarks` prints each figure beside its baseline from the same run."""
