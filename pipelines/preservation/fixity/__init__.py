"""Fixity: checking every copy of every file, and repairing the bad ones."""

from pipelines.preservation.fixity.audit import VerifyOptions, VerifyResult, fill_replicas, verify
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding

__all__ = [
    "FindingKind",
    "FixityFinding",
    "VerifyOptions",
    "VerifyResult",
    "fill_replicas",
    "verify",
]
