"""Typed views of objects that were read from a cluster, and what `status` and `doctor` say of them."""
