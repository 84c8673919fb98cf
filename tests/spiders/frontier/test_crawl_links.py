"""Crawls of links that are not in a page's ordinary markup."""

import pytest

from tests.support.crawling import crawl, kept, refused
from tests.support.documents import pdf
from tests.support.tools import program

A = "http://a.pt"


def test_a_stream_is_kept_whole_however_deep_it_is_embedded(make_archive, web):
    web.page(f"{A}/", "<script src=/player.php></script>")
    web.page(f"{A}/player.php", "var config = '/c/config.json'")
    web.page(f"{A}/c/config.json", '{"file": "http://cdn.example/v.m3u8"}', type="text/json")
    variants = "".join(f"#EXT-X-STREAM-INF:BANDWIDTH={n}\n{n}.m3u8\n" for n in (1, 2))
    web.page("http://cdn.example/v.m3u8", f"#EXTM3U\n{variants}", type="application/x-mpegURL")
    media = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n{}\n#EXT-X-ENDLIST"
    web.page("http://cdn.example/2.m3u8", media.format("a.ts\nloop"), type="text/plain")
    web.page("http://cdn.example/a.ts", b"G", type="video/mp2t")
    web.page("http://cdn.example/loop", media.format("deeper"), type="text/plain")
    archive = make_archive({"crawl.max_embed_depth": 3, "crawl.browser": "never"})
    crawl(archive, f"{A}/")
    stream = {url.split("/")[3] for url in kept(archive) if "cdn" in url}
    assert stream == {"v.m3u8", "2.m3u8", "a.ts", "loop"}


def test_wrong_guesses_stop_and_right_ones_go_on(make_archive, web):
    wrong = [f"/old/{n}.png" for n in range(40)] + [f"/{n}/x.png" for n in range(200)]
    right = [f"/new/{n}.png" for n in range(60)]
    tags = (f'<p data-zoom="{path}">' for path in wrong[:40] + right + wrong[40:])
    web.page(f"{A}/", "".join(tags) + "<a href=/later>")
    web.page(f"{A}/later", "<img src=/old/39.png>")
    for path in [*right, "/old/39.png"]:
        web.page(A + path, path, type="image/png")
    archive = make_archive({"crawl.browser": "never"})
    crawl(archive, f"{A}/")
    assert {A + path for path in [*right, "/old/39.png"]} <= set(kept(archive))
    assert sum("/old/" in url for url in web.asked) == 5 + 1
    assert sum(url.endswith("/x.png") for url in web.asked) == 30 + 30
    assert refused(archive)[f"{A}/199/x.png"] == "wrong-guesses"


@pytest.mark.slow
def test_pdf_links_are_followed_after_files_that_hang_or_break_the_reader(make_archive, web):
    web.page(f"{A}/", "<a href=/slow.pdf></a><a href=/bad.pdf></a><a href=/get></a>")
    web.page(f"{A}/slow.pdf", pdf("slow", repeats=3_000_000), type="application/pdf")
    web.page(f"{A}/bad.pdf", b"%PDF-1.4 and no more", type="application/pdf")
    linking = pdf("See http://a.pt/printed now", links=["annex", "www.c.pt/", "mailto:a@a.pt"])
    web.page(f"{A}/get", linking, type="application/octet-stream")
    targets = {f"{A}/printed", f"{A}/annex", "http://www.c.pt/"}
    for url in targets:
        web.page(url, url)
    archive = make_archive({"index.document_seconds": 4, "crawl.browser": "never"})
    crawl(archive, f"{A}/")
    assert targets | {f"{A}/slow.pdf", f"{A}/bad.pdf"} <= set(kept(archive))


@pytest.mark.slow
def test_a_variant_that_a_player_only_tried_is_not_completed(make_archive, web):
    program("chromium")
    web.page(f"{A}/", "<script>for (const n of ['m', 1]) fetch(n + '.m3u8')</script>")
    variants = "".join(f"#EXT-X-STREAM-INF:BANDWIDTH={n}\n{n}.m3u8\n" for n in (1, 2))
    web.page(f"{A}/m.m3u8", f"#EXTM3U\n{variants}", type="application/x-mpegURL")
    for n in (1, 2):
        media = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{n}.ts\n#EXT-X-ENDLIST"
        web.page(f"{A}/{n}.m3u8", media, type="application/x-mpegURL")
    archive = make_archive({"crawl.browser": "always", "crawl.browser_sandbox": False})
    crawl(archive, f"{A}/")
    assert {f"{A}/1.m3u8", f"{A}/2.ts"} <= set(web.asked)
    assert f"{A}/1.ts" not in web.asked
