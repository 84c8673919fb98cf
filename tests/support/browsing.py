"""Using pages as people do: in Chromium, or by reading their HTML."""

from contextlib import contextmanager

from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from tests.support.tools import TOOLS, lacking

_TIMEOUT_MS = 120_000
PHONE = {"width": 320, "height": 640}


@contextmanager
def tab(browser, *origins, **options):
    """A page that fails the test if any request of it goes to another origin than these."""
    expect.set_options(timeout=_TIMEOUT_MS)
    context = browser.new_context(**options)
    context.set_default_timeout(_TIMEOUT_MS)
    asked, refused = [], []
    context.on("request", asked.append)
    context.on("requestfailed", refused.append)
    try:
        yield context.new_page()
    finally:
        context.close()
    # What the content security policy stops is reported as a request, but is never sent.
    sent = [r.url for r in asked if not (r in refused and r.failure == "csp")]
    ours = (*(f"{origin}/" for origin in origins), "data:", "blob:")
    assert sent
    assert [url for url in sent if not url.startswith(ours)] == []


def accessibility_faults(page):
    """All that axe-core finds, however slight, outside any archived page."""
    axe = TOOLS / "axe/axe.min.js"
    page.evaluate(axe.read_text() if axe.exists() else lacking("axe-core"))
    found = page.evaluate("axe.run(document, {iframes: false, preload: false})")["violations"]
    return [(page.url, v["id"], v["impact"], [n["html"] for n in v["nodes"][:3]]) for v in found]


def overflows(page):
    """Whether the page must be scrolled sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def texts(answer, selector):
    nodes = LexborHTMLParser(answer.text).css(selector)
    return [" ".join(node.text().split()) for node in nodes]


def attributes(answer, selector, name="href"):
    return [node.attributes[name] for node in LexborHTMLParser(answer.text).css(selector)]
