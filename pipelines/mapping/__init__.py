"""A researcher's function, run over every capture."""

from pipelines.mapping.job import MapBatch, MapFilter, map_captures
from pipelines.mapping.program import MapProgram
from pipelines.mapping.subject import MapRecord

__all__ = ["MapBatch", "MapFilter", "MapProgram", "MapRecord", "map_captures"]
