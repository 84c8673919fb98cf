import subprocess
import threading
from datetime import UTC, datetime

import pytest

from archiver.errors import UsageError
from archiver.ops.schedule.history import JobHistory, JobRun, next_due
from archiver.settings.jobs import JobSettings
from tests.support.cli import run
from tests.support.tools import wait_until
from tests.support.web import response

NEWS = {
    "command": "crawl",
    "every": "1 day",
    "arguments": ["http://news.pt/", "--scope", "site", "--series", "news", "--no-index"],
}


def with_jobs(make_archive, **jobs):
    return make_archive({f"jobs.{name}": job for name, job in jobs.items()})


@pytest.mark.slow
def test_a_due_job_runs_once_with_its_own_settings_and_a_drop_is_flagged(make_archive, web):
    web.page("http://news.pt/", '<a href="/deep">more</a>')
    broken = {"command": "verify", "every": "1h", "arguments": ["--no-such-flag"]}
    archive = with_jobs(make_archive, bad=broken, news=NEWS | {"settings": {"crawl.max_depth": 0}})
    past = JobRun(job="news", started="20200101000000", finished="20200101000100", contents=40)
    JobHistory(archive.root, "news").record(past)

    result = run(archive, "run-due", "--json", status=1)

    bad, news = result.rows
    assert (bad["exit_status"], news["exit_status"]) == (2, 0)
    assert (news["contents"], news["usual"], news["dropped"]) == (1, 40, True)
    assert "dropped sharply" in result.err
    assert archive.storage.crawl(news["crawl"]).series == "news"
    assert "http://news.pt/deep" not in web.asked
    assert run(archive, "run-due").out == ""
    assert "DROPPED" in run(archive, "run-due", "--list").out


def test_calls_never_overlap_and_a_long_job_delays_no_other(make_archive, web):
    release = threading.Event()
    web.answer("http://news.pt/", lambda request: release.wait(120) and response("late"))
    quick = {"command": "verify", "every": "1 day"}
    archive = with_jobs(make_archive, news=NEWS | {"alongside": True}, quick=quick)
    with subprocess.Popen(archive.command("run-due")) as first:
        try:
            wait_until(lambda: [r for r in JobHistory(archive.root, "quick").runs() if r.finished])
            assert "still running" in run(archive, "run-due").err
        finally:
            release.set()
    assert first.returncode == 0
    assert web.asked.count("http://news.pt/") == 1


@pytest.mark.parametrize(
    ("exit_status", "due"),
    [(0, datetime(2020, 1, 1, 23, 55, tzinfo=UTC)), (1, datetime(2020, 1, 1, 0, 57, tzinfo=UTC))],
)
def test_a_job_is_due_a_little_early_and_sooner_after_a_failure(exit_status, due):
    last = JobRun(
        job="x", started="20200101000000", finished="20200101001000", exit_status=exit_status
    )
    assert next_due(JobSettings(**NEWS), [last]) == due


def test_a_wrong_period_is_named(make_archive):
    with pytest.raises(UsageError, match=r"jobs\.news\.every"):
        with_jobs(make_archive, news=NEWS | {"every": "often"})


@pytest.mark.slow
def test_a_job_with_a_limit_keeps_only_its_latest_frontier(make_archive, web):
    web.page("http://news.pt/", '<a href="/deep">more</a>')
    archive = with_jobs(
        make_archive, news=NEWS | {"arguments": [*NEWS["arguments"], "--max-pages=1"]}
    )
    run(archive, "crawl", *NEWS["arguments"], "--max-pages=1", "--crawl=by-hand")
    run(archive, "crawl", *NEWS["arguments"], "--max-pages=1", "--crawl=old")
    past = JobRun(job="news", started="20200101000000", finished="20200101000100", crawl="old")
    JobHistory(archive.root, "news").record(past)

    (latest,) = run(archive, "run-due", "--json").rows

    queued = run(archive, "why", "http://news.pt/deep", "--json").rows
    assert {row["crawl"] for row in queued} == {"by-hand", latest["crawl"]}
