"""Importing other tools' ARC, WARC and WACZ files. Make a `plan`, then `run` it."""

from pipelines.ingest.job import ImportPlan, plan, run, waiting_revisits
from pipelines.ingest.result import ImportResult, ImportStatus

__all__ = ["ImportPlan", "ImportResult", "ImportStatus", "plan", "run", "waiting_revisits"]
