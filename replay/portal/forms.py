"""What the public forms share: where one was sent from, and who sent it."""

from dataclasses import replace

from flask import abort, request

from replay.common.clients import RateLimit, TrustedProxies
from replay.common.context import context


def require_own_origin() -> None:
    """Another site, or an archived page, could have each of its readers send a form."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_foreign = site != "same-origin"
    else:
        is_foreign = request.origin not in (None, context().links.portal_origin)
    if is_foreign:
        abort(403)


class FormLimit:
    """Each client's forms in an hour. Make it before the server forks, so its workers share it."""

    def __init__(self, per_hour: int, trusted_proxies: tuple[str, ...]) -> None:
        self._proxies, self._limit = TrustedProxies(trusted_proxies), RateLimit(per_hour, 3600)

    def wait(self) -> int:
        """Count this request and return 0, or refuse it and return the seconds to wait."""
        # Behind a proxy that names no client, every visitor looks local.
        return self._limit.wait(replace(self._proxies.client_of(request.environ), is_local=False))
