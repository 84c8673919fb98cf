import os
import signal
import subprocess
import sys

import psutil
import pytest

from archiver import Archive
from archiver.errors import ArchiverError, Damaged, Unavailable
from tests.support import tasks
from tests.support.cluster import Cluster
from tests.support.jobs import executor
from tests.support.tools import ROOT, free_port, wait_until


@pytest.fixture(params=["processes", "dask"])
def parallel(request, make_archive):
    if request.param == "processes":
        yield make_archive({"compute.workers": 2})
    else:
        with Cluster() as cluster:
            yield make_archive({"compute.scheduler": cluster.address})


def test_a_small_job_stays_in_this_process(archive):
    results = dict(executor(archive).each(tasks.square, range(3), size=1000))
    assert results == {n: (n * n, archive.root, os.getpid()) for n in range(3)}


@pytest.mark.slow
def test_workers_give_each_result_once_even_if_one_is_killed(parallel):
    results = dict(executor(parallel).each(tasks.square, iter(range(20))))
    assert {n: result[0] for n, result in results.items()} == {n: n * n for n in range(20)}
    assert os.getpid() not in {result[2] for result in results.values()}

    with pytest.raises(Damaged, match="Three is damaged"):
        list(executor(parallel).each(tasks.fail_on_three, range(9)))

    unmounted = Archive(parallel.root / "elsewhere", parallel.settings, {})
    with pytest.raises(Unavailable, match="A worker cannot see"):
        list(executor(unmounted).each(tasks.square, range(2)))

    again = sorted(executor(parallel).each(tasks.die_once_on_three, range(9)))
    assert again == [(n, n) for n in range(9)]
    assert (parallel.root / "died").exists()


@pytest.mark.slow
def test_kept_workers_serve_later_calls_and_end_with_the_block(make_archive):
    with executor(make_archive({"compute.workers": 2})).keeping_workers() as kept:
        calls = [dict(kept.each(tasks.square, range(4), size=size)) for size in (None, 1, 1)]
    workers = {pid for results in calls for _, _, pid in results.values()}
    assert len(workers) <= 2 and os.getpid() not in workers
    assert not any(map(psutil.pid_exists, workers))


@pytest.mark.slow
def test_a_task_that_always_kills_its_worker_is_named(make_archive):
    with pytest.raises(ArchiverError, match="was given 3"):
        list(executor(make_archive({"compute.workers": 2})).each(tasks.die_on_three, [3, 3]))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_job(make_archive, stop):
    archive = make_archive({"compute.workers": 2})
    job = (
        "import sys; from archiver import Archive; from tests.support import jobs, tasks\n"
        "list(jobs.executor(Archive.open(sys.argv[1])).each(tasks.hang, range(5)))"
    )
    command = [sys.executable, "-c", job, archive.root]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(list(archive.root.glob("*.pid"))) == 2, "two workers")
        workers = [psutil.Process(int(path.stem)) for path in archive.root.glob("*.pid")]
        process.send_signal(stop)

    def is_gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, workers)), "the workers to end")


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["tcp", "nonsense"])
def test_a_scheduler_that_cannot_be_reached_is_named(make_archive, scheme, monkeypatch):
    monkeypatch.setattr("pipelines.executor.cluster._CONNECT_SECONDS", 0.2)
    address = f"{scheme}://127.0.0.1:{free_port()}"
    with pytest.raises(Unavailable, match=f"{address}.*\n.*compute.scheduler"):
        list(executor(make_archive({"compute.scheduler": address})).each(tasks.square, [1]))
