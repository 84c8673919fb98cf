"""A researcher's function, run over every capture."""

from pipelines.map.job import MapBatch, MapFilter, map_captures
from pipelines.map.program import MapProgram
from pipelines.map.record import MapRecord

__all__ = ["MapBatch", "MapFilter", "MapProgram", "MapRecord", "map_captures"]
