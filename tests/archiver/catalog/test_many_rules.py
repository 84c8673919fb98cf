"""More access rules than a database takes parameters."""

import pytest

from archiver.access.view import CaptureView
from archiver.model.capture import Selection
from archiver.model.rules import AccessFilter, RuleCondition
from archiver.urls import KeyRange
from tests.support.warcs import Page, add_pages


@pytest.fixture(scope="module")
def access_filter():
    """As 25,000 rules on hosts make it, with one more on a page's later dates."""
    hosts = (f"pt,a,h{number}{ending}" for number in range(25_000) for ending in "):")
    later = RuleCondition(keys=KeyRange.exactly("pt,a)/"), since="20150101000000")
    return AccessFilter((*(RuleCondition(keys=KeyRange.starting(host)) for host in hosts), later))


@pytest.mark.parametrize("selection", [Selection(), Selection.typed("*.a.pt")])
def test_listings_leave_out_what_25000_rules_hide(
    make_archive, catalog_url, access_filter, selection
):
    archive = make_archive({"catalog.url": catalog_url})
    shown = ["http://a.pt/", "http://h1x.a.pt/", "http://h25000.a.pt/"]
    hidden = [Page(f"http://h{number}.a.pt/", "same") for number in (0, 1, 24_999, 9)]
    hidden.append(Page("http://a.pt/", "later", "20200101000000"))
    add_pages(archive, "c", [*(Page(url, "same", "20100101000000") for url in shown), *hidden])
    view = CaptureView(archive.storage, access_filter)

    def listed(**options):
        return [capture.url for capture in view.captures(selection, **options)]

    assert listed() == shown
    assert [listed(skip=skip) for skip in range(5)] == [shown[skip:] for skip in range(5)]
    assert listed(reverse=True, skip=1) == [shown[1], shown[0]]
    assert (view.count(selection), view.count(selection, 2)) == (3, 2)
    pages = [(page.url, page.timestamp) for page in view.pages(selection, 2)]
    assert pages == [(url, "20100101000000") for url in shown[:2]]
    assert view.same_content(Selection.typed("h0.a.pt"), 10) == shown
