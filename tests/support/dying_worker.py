"""Dask preload script: kills its worker after the number of tasks in the file `tasks-left`."""

import os
import signal
from pathlib import Path

from distributed import WorkerPlugin


class KillAfterTasks(WorkerPlugin):
    """Counts finished tasks down in the file `tasks-left`, and kills the worker at zero."""

    def transition(self, key, start, finish, **_details):
        # The worst moment: the task's work is done, and the scheduler does not know.
        counter = Path("tasks-left")
        if finish == "memory" and counter.exists():
            if left := int(counter.read_text()) - 1:
                counter.write_text(str(left))
            else:
                counter.unlink()
                os.kill(os.getpid(), signal.SIGKILL)


async def dask_setup(worker):
    await worker.plugin_add(plugin=KillAfterTasks(), name="kill-after-tasks")
