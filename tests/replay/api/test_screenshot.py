from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

JPEG, PNG = b"\xff\xd8\xff ours", b"\x89PNG\r\n theirs"
WHEN = "20200101000000"


def test_hits_and_details_show_a_screenshot_only_where_there_is_one(archive):
    pages = [Page(f"http://{name}.pt/", f"<p>sardinha {name}", WHEN) for name in "abcd"]
    pages += [
        Page("urn:view:http://a.pt/", JPEG, WHEN, mime="image/jpeg", scope="core"),
        Page("urn:view:http://b.pt/", PNG, "20200101000007", mime="image/png"),
        Page("urn:view:http://c.pt/", "<svg><script>alert(1)</script>", WHEN, mime="image/svg+xml"),
    ]
    add_pages(archive, "visited", pages, index=True)
    with Served(archive) as served:
        items = served.get("/textsearch", q="sardinha").json["response_items"]
        links = {item["originalURL"][7]: item["linkToScreenshot"] for item in items}
        assert (links["c"], links["d"]) == (None, None)
        ours, theirs = served.get(links["a"]), served.get(links["b"])
        assert (ours.body, ours.headers["Content-Type"]) == (JPEG, "image/jpeg")
        assert (theirs.body, theirs.headers["Content-Type"]) == (PNG, "image/png")
        assert served.get(links["a"], headers={"If-None-Match": ours.headers["ETag"]}).status == 304
        assert served.get("/screenshot", url="c.pt").status == 404
        assert served.get("/screenshot", url="a.pt", timestamp="x").status == 400
        assert served.get("/search", q="sardinha").text.count('<img class="screenshot"') == 2
        assert '<img class="screenshot"' in served.get("/capture", url="http://a.pt/").text
        assert "/screenshot" not in served.get("/capture", url="http://d.pt/").text
