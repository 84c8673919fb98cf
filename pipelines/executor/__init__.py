"""Running batch tasks in local processes or on Dask."""

from pipelines.executor.tasks import Executor

__all__ = ["Executor"]
