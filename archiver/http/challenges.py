"""Detects bot challenges: responses that a firewall sends instead of the site's own."""

from archiver.http.head import ResponseHead

#: Each vendor's header, and the values with which it marks a challenge and nothing else.
_CHALLENGE_HEADERS = (
    ("cloudflare", "cf-mitigated", {"challenge"}),
    ("aws-waf", "x-amzn-waf-action", {"challenge", "captcha"}),
    ("vercel", "x-vercel-mitigated", {"challenge"}),
    ("siteground", "sg-captcha", {"challenge"}),
)


def challenge_vendor(head: ResponseHead) -> str | None:
    """The vendor of the challenge, or None if this is the site's own response.

    A firewall's name in `Server` or in a cookie proves nothing: real pages carry it too.
    """
    if head.status == 200:
        # No vendor sends its challenge with this status, and a real page must never be dropped.
        return None
    for vendor, header, values in _CHALLENGE_HEADERS:
        if not values.isdisjoint(head.tokens(header)):
            return vendor
    return "datadome" if head.status == 403 and head.get("x-dd-b") else None
