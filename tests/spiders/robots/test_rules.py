import base64
import json

import pytest

from archiver.http.head import parse_head
from spiders.robots.rules import MAX_BYTES, RobotsRules, lifetime, robots_url, rules_from
from tests.support.tools import public_data

FORBIDDING = "User-agent: *\nDisallow: /private\n"
# They expect escaped and unescaped spellings to differ, which RFC 9309 has since ruled out.
OUTDATED = {"non-ascii-paths/1/1", "non-ascii-paths/2/1", "non-ascii-paths/3/0"}


def allows(text, path):
    rules = rules_from(200, text if isinstance(text, bytes) else text.encode())
    assert RobotsRules(rules.text).allows(f"http://a.pt{path}") == rules.allows(
        f"http://a.pt{path}"
    )
    return rules.allows(f"http://a.pt{path}")


def test_the_public_cases_of_the_specification_pass():
    cases = json.loads(public_data("robots/cases.json").read_text())
    wrong = {
        case["id"]
        for case in cases
        if rules_from(200, base64.b64decode(case["robots_b64"]), case["agent"]).allows(case["url"])
        != (case["expected"] == "allowed")
    }
    assert len(cases) == 146 and wrong == OUTDATED


@pytest.mark.parametrize(
    "body",
    [
        FORBIDDING.encode("utf-8-sig"),
        FORBIDDING.encode("utf-16"),
        FORBIDDING.replace("\n", "\r").encode(),
        b"# Jo\xe3o\n  USER-AGENT : *  # all\n\n\tdisallow:/private # keep out",
        b"<pre>\nUser-agent *\nDissallow /private\n</pre>",
        b"User-agent:\xc2\xa0*\nDisallow:\xc2\xa0/private",
    ],
)
def test_an_untidy_file_is_obeyed(body):
    assert not allows(body, "/private/x") and allows(body, "/public")


@pytest.mark.parametrize(
    ("name", "is_ours"),
    [("Archiver", True), ("archiver/0.1", True), ("archive", False), ("ia_archiver", False)],
)
def test_only_our_product_token_names_us(name, is_ours):
    assert allows(f"User-agent: {name}\nDisallow: /", "/x") != is_ours


def test_our_groups_are_joined_and_replace_the_general_one():
    text = f"User-agent: archiver\nDisallow: /a\n{FORBIDDING}User-agent: archiver\nDisallow: /b"
    assert [allows(text, path) for path in ("/a", "/b", "/private")] == [False, False, True]


def test_a_group_with_only_a_delay_does_not_take_on_the_next_one():
    assert allows("User-agent: *\nCrawl-delay: 5\n\nUser-agent: badbot\nDisallow: /", "/x")


def test_paths_outside_ascii_are_compared_as_bytes():
    assert not allows("User-agent: *\nDisallow: /café", "/caf%C3%A9")
    assert not allows(b"User-agent: *\nDisallow: /caf\xe9", "/caf%E9")


@pytest.mark.parametrize(
    ("written", "delay"), [("10", 10), ("0,5", 0.5), ("x", None), ("-1", None)]
)
def test_the_delay_and_sitemaps_are_read_and_kept(written, delay):
    rules = RobotsRules(RobotsRules(f"Sitemap: /s.xml\nUser-agent: *\nCrawl-delay: {written}").text)
    assert (rules.crawl_delay, rules.sitemaps) == (delay, ("/s.xml",))


def test_the_status_decides_whether_the_body_counts():
    for status in 301, 401, 403, 404:
        assert rules_from(status, FORBIDDING.encode()).allows("http://a.pt/private")
    assert [rules_from(status, b"") for status in (429, 500, 503, None)] == [None] * 4


def test_a_huge_file_is_read_up_to_its_last_whole_line_within_the_limit():
    start = ("#" * (MAX_BYTES - 99) + f"\n{FORBIDDING}").encode()
    body = start + b"\n" * (MAX_BYTES - len(start) - 11) + b"Disallow: /cut-short\n"
    assert body[:MAX_BYTES].endswith(b"Disallow: /")
    assert not allows(body, "/private") and allows(body, "/public")


def test_a_pattern_of_many_wildcards_does_not_hang():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 60 + "*b$", "/" + "a" * 2000)


def test_rules_last_a_day_or_as_long_as_the_server_says():
    def lasts(header):
        return lifetime(parse_head(b"HTTP/1.1 200 OK\r\nCache-Control: %s\r\n\r\n" % header))

    said = b"public", b"public, max-age=7200", b"max-age=0", b"max-age=31536000"
    assert list(map(lasts, said)) == [86400, 7200, 3600, 86400]


def test_each_scheme_host_and_port_has_its_own_file():
    assert robots_url("https://me@a.pt:8443/x?y") == "https://a.pt:8443/robots.txt"
