"""Reports, made and downloaded by a curator with no shell."""

import io

import pytest
from openpyxl import load_workbook

from replay.commands.console import create_console_app
from reports.render.published import published
from tests.support.browsing import attributes, texts
from tests.support.staff import StaffClient, add_account, audited
from tests.support.tools import wait_until
from tests.support.warcs import Page, add_pages


@pytest.mark.slow
def test_a_curator_makes_downloads_publishes_and_withdraws_a_report(make_archive):
    archive = make_archive()
    add_pages(archive, "old", [Page("http://a.pt/", "<p>A ponte velha.")], index=True)
    add_account(archive, "rita", "curator")
    curator = StaffClient(create_console_app(archive, "a long phrase"), "rita")

    def make(**fields):
        assert curator.post("/reports", **fields).status_code == 303
        return wait_until(
            lambda: "running" not in texts(page := curator.get("/reports"), "#made .badge") and page
        )

    for kind in ("iso14873", "web", "persistence", "crawl"):
        assert attributes(curator.get(f"/reports?kind={kind}"), "[name=kind]", "value") == [kind]
    page = make(kind="iso14873", year=2020, language="pt", publish=1)
    shown, saved, sheet = map(curator.get, attributes(page, "#made td.url a"))
    assert texts(shown, "h1") == ["O arquivo em números"]
    assert shown.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
    assert saved.headers["Content-Disposition"] == "attachment; filename=iso14873-2020-pt.html"
    rows = load_workbook(io.BytesIO(sheet.data))["Dimensão da coleção"].values
    assert {row[0]: row[1] for row in rows}["URL"] == 1
    assert ("rita", "report publish", "iso14873-2020", "done") in audited(archive)

    assert attributes(page, "#published [name=name]", "value") == ["iso14873-2020"]
    curator.post("/reports/withdraw", name="iso14873-2020")
    assert published(archive.storage.stores) == []

    page = make(kind="crawl", site="never.pt")
    assert "No crawl has asked anything of never.pt" in texts(page, "#made pre")[0]
    assert curator.post("/reports", kind="withdraw").status_code == 400
