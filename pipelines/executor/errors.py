"""The error of a task that kills its worker."""

from typing import Self

from archiver.errors import ArchiverError


class WorkerDied(ArchiverError):
    """A task's worker died each time that the task was tried."""

    @classmethod
    def on(cls, task: object) -> Self:
        return cls(
            f"A worker died each time that it was given {task!r:.300}. It may lack memory.\n"
            "What was finished is kept. Lower compute.workers, or give the workers more memory."
        )
