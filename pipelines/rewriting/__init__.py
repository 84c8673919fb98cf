"""Erasure and compaction: the two jobs that replace a stored file with a rewritten one."""

from pipelines.rewriting.compaction import CompactionResult, compact
from pipelines.rewriting.erasure import erase

__all__ = ["CompactionResult", "compact", "erase"]
