"""The crawl report's list of the sites that QA flagged."""

from base64 import b64encode
from collections.abc import Sequence

from archiver.access import screenshots
from archiver.access.view import CaptureView
from archiver.model.crawl import Crawl
from archiver.model.qa import MIN_TEXT_MATCH, SiteCheck
from archiver.model.rules import UNRESTRICTED
from archiver.storage.qa import QaResults
from archiver.storage.storage import Storage
from archiver.translation import N_, _
from reports.common import words
from reports.common.model import Exhibit, ReportTable, ScreenshotPair, Unit

_PAGE_ROWS, _SUMMARY_ROWS, _SCREENSHOTS = 25, 10, 10
_COLUMNS = (
    *((N_("Site"), Unit.ADDRESS), (N_("Score"), Unit.SHARE), (N_("Pages"), Unit.COUNT)),
    *(
        (N_("Text match"), Unit.SHARE),
        (N_("Missing"), Unit.COUNT),
        (N_("For example"), Unit.ADDRESS),
    ),
)


def exhibit(storage: Storage, crawl: Crawl, checks: Sequence[SiteCheck]) -> Exhibit:
    """`checks` has the worst sites first."""
    flagged = [check for check in checks if check.is_flagged]
    view, results = CaptureView(storage, UNRESTRICTED), QaResults(storage.stores, crawl.uid)
    return Exhibit(
        name="qa",
        title=_("Sites that replay badly"),
        finding=_(
            "QA checked %(sites)s, and flagged %(count)s.",
            sites=words.sites(len(checks)),
            count=Unit.COUNT.show(len(flagged)),
        )
        if flagged
        else _("QA checked %(sites)s, and flagged none.", sites=words.sites(len(checks))),
        definition=_(
            "Sites with a sampled page that lacks a resource in replay, or shows under %(share)s "
            "of the words seen at capture. A resource that was broken on the live site, or that a "
            "rule kept out, is not counted. The score is the text match times the share of "
            "resources that loaded. The worst come first.",
            share=Unit.SHARE.show(MIN_TEXT_MATCH),
        ),
        table=ReportTable(
            words.headings(_COLUMNS),
            [
                (c.site, c.score, len(c.pages), c.text_match, len(c.missing), c.example)
                for c in flagged
            ],
        ),
        screenshots=[
            ScreenshotPair(
                check.worst_page.url,
                _data_url(screenshots.at_capture(view, check)),
                _data_url(screenshots.in_replay(results, check)),
            )
            for check in flagged[:_SCREENSHOTS]
        ],
        page_rows=_PAGE_ROWS,
        in_summary=True,
        summary_rows=_SUMMARY_ROWS,
    )


def _data_url(image: screenshots.Screenshot | None) -> str | None:
    return f"data:{image.mime};base64,{b64encode(image.data).decode()}" if image else None
