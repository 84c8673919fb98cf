"""A report on a hidden crawl does not reach the public, nor its screenshots a viewer."""

import json

import pytest

from archiver.ops import trials
from replay.commands.console import create_console_app
from reports.render.published import published
from tests.support.browsing import attributes
from tests.support.cli import run
from tests.support.staff import StaffClient, add_account
from tests.support.warcs import Page, add_pages


@pytest.mark.slow
def test_no_report_on_a_trial_is_published_until_it_is_kept(make_archive):
    archive = make_archive()
    add_pages(archive, "old", [Page("http://a.pt/", "<p>A ponte velha.")], series="s")
    add_pages(archive, "new", [Page("http://b.pt/", "<p>A ponte nova.")], series="s", index=True)
    trials.begin(archive.rulebook, "new", "rita")
    for report in (["crawl"], ["web", "--crawl=old", "--against=new"], ["persistence"]):
        assert "'new' is hidden" in run(archive, "report", *report, "--publish", status=2).err
    assert published(archive.storage.stores) == []
    trials.end(archive.rulebook, "new", trials.KEPT, "rita")
    run(archive, "report", "crawl", "--publish")
    assert [entry.crawl for entry in published(archive.storage.stores)] == ["new"]


def test_only_a_curator_gets_the_screenshots_of_qa(make_archive):
    archive = make_archive()
    add_pages(archive, "old", [Page("http://a.pt/", "A")])
    files = {
        "exports/reports/1/report.html": "<p>A report",
        "exports/reports/1/report.xlsx": "",
        "console/1-a/output.log": "",
        "console/1-a/status": "0",
        "console/1-a/task.json": json.dumps(
            {
                "arguments": ["report", "crawl", "--output=exports/reports/1/report.html"],
                "author": "rita",
                "started": "20260101000000",
            }
        ),
    }
    for name, text in files.items():
        (archive.root / name).parent.mkdir(parents=True, exist_ok=True)
        (archive.root / name).write_text(text)
    app = create_console_app(archive, "a long phrase")
    forms = [f"/reports/1-a/{form}" for form in ("page", "html", "xlsx")]
    for role, offered, screenshot in (("viewer", forms[2:], 403), ("curator", forms, 404)):
        add_account(archive, role, role)
        staff = StaffClient(app, role)
        assert attributes(staff.get("/reports"), "#made td.url a") == offered
        for path in forms:
            with staff.get(path) as answer:
                assert answer.status_code == (200 if path in offered else 403)
        assert staff.get("/qa").status_code == 200
        assert staff.get("/qa/screenshot/replay?name=old&site=a.pt").status_code == screenshot
