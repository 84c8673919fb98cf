"""Query parameters that links and scripts add to track readers or to defeat caches."""

import re

_PARAMETER = re.compile(
    r"(?:_|cb|nocache|uncache|cachebust\w*|utm_\w+|(?:fb|g|d|y|tw|tt)clid|msclkid"
    r"|[gw]braid|gad_\w+"
    r"|_ga|_gl|srsltid|igsh|igshid|mibextid|mc_[ce]id|_hsenc|_hsmi|mkt_tok|li_fat_id)=.*|\d{10,}",
    re.I,
)


def without_tracking(url: str) -> str:
    """The URL without such parameters, and otherwise as it is written."""
    path, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _PARAMETER.fullmatch(pair))
    if kept == query:
        return url
    return f"{path}?{kept}" if kept else path
