"""A researcher's function, run over every capture."""

from pipelines.mapping.job import Batch, Filter, map_captures
from pipelines.mapping.program import Program
from pipelines.mapping.subject import Subject

__all__ = ["Batch", "Filter", "Program", "Subject", "map_captures"]
