"""A Dask preload script that kills its worker after the number of tasks in the file `fuse`."""

import os
import signal
from pathlib import Path

from distributed import WorkerPlugin


class Fuse(WorkerPlugin):
    """Counts finished tasks down in the file `fuse`, and kills the worker at zero."""

    def transition(self, key, start, finish, **_details):
        # The worst moment: the task's work is done, and the scheduler does not know.
        fuse = Path("fuse")
        if finish == "memory" and fuse.exists():
            if left := int(fuse.read_text()) - 1:
                fuse.write_text(str(left))
            else:
                fuse.unlink()
                os.kill(os.getpid(), signal.SIGKILL)


async def dask_setup(worker):
    await worker.plugin_add(plugin=Fuse(), name="fuse")
