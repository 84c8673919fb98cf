"""Preloaded by a Dask worker, which then dies when the count in the file `fuse` runs out."""

import os
import signal
from pathlib import Path

from distributed import WorkerPlugin


class Fuse(WorkerPlugin):
    def transition(self, key, start, finish, **_details):
        # The worst moment: the task's work is done, and nobody has been told.
        fuse = Path("fuse")
        if finish == "memory" and fuse.exists():
            if left := int(fuse.read_text()) - 1:
                fuse.write_text(str(left))
            else:
                fuse.unlink()
                os.kill(os.getpid(), signal.SIGKILL)


async def dask_setup(worker):
    await worker.plugin_add(plugin=Fuse(), name="fuse")
