"""The fetch results that do not show whether a page still exists."""

from archiver.model.crawl_log import FetchFailure, Refusal

#: Rate limits, and the "accepted" with which some firewalls send a challenge.
STATUSES = frozenset({202, 429, 503})
#: The crawler was challenged, signed out or told to wait, or the fault was its own.
REASONS = frozenset(
    {
        FetchFailure.CHALLENGE,
        FetchFailure.LOGIN,
        Refusal.LONG_WAIT,
        *(failure for failure in FetchFailure if failure.is_outage),
    }
)
