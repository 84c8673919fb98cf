"""Fixity checks, repairs, replicas and `rebuild`."""
