import pytest

from archiver.http.challenges import challenge_vendor
from archiver.http.head import NO_HEAD, parse_head


@pytest.mark.parametrize(
    ("status", "header", "vendor"),
    [
        (403, "cf-mitigated: challenge", "cloudflare"),
        (503, "CF-Mitigated: Challenge", "cloudflare"),
        (202, "x-amzn-waf-action: challenge", "aws-waf"),
        (405, "x-amzn-waf-action: captcha", "aws-waf"),
        (429, "x-vercel-mitigated: challenge", "vercel"),
        (202, "SG-Captcha: challenge", "siteground"),
        (403, "X-DD-B: 1", "datadome"),
        (403, "Server: cloudflare", None),
        (403, "x-datadome: protected", None),
        (403, "x-vercel-mitigated: deny", None),
        (202, "Location: /jobs/1", None),
        (200, "cf-mitigated: challenge", None),
    ],
)
def test_a_challenge_is_told_by_its_vendors_header(status, header, vendor):
    head = parse_head(f"HTTP/1.1 {status} Status\r\n{header}\r\n\r\n".encode())
    assert challenge_vendor(head) == vendor


def test_a_body_with_no_head_is_no_challenge():
    assert challenge_vendor(NO_HEAD) is None
