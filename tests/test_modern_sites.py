"""The sites that browser capture is tested on work when they are live."""

import pytest

from tests.support.modern.serving import serve
from tests.support.modern.sites import SITES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("site", SITES, ids=lambda site: site.name)
def test_a_live_site_shows_its_words_and_lacks_nothing(site, modern_sites, web, browser):
    serve(web, modern_sites)
    with browser.new_context(proxy={"server": web.proxy}, ignore_https_errors=True) as context:
        page, statuses = context.new_page(), {}
        page.on("response", lambda answer: statuses.update({answer.url: answer.status}))
        page.goto(site.home)
        site.browse(page.main_frame)
        if site.route:
            site.follow_route(page.main_frame)
        page.wait_for_timeout(300)
    assert set(statuses.values()) == {200}, statuses
