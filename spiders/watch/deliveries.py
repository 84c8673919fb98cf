"""Sends the changes that wait, and records each result before the next is sent."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from archiver.changes.notice import ChangeNotice
from archiver.errors import ArchiverError
from archiver.model import dates
from archiver.model.rules import Visitor
from archiver.model.watch import Delivery, Recipient, Watch
from archiver.settings import Settings
from archiver.storage import watches
from archiver.translation import use_language
from archiver.translation.catalogs import portal_languages
from archiver.urls import typed_url
from archiver.view import ViewFactory
from spiders.watch import mail, webhook

#: Minutes from each failure to the next try. The last is repeated.
RETRY_MINUTES = (0, 1, 5, 15, 60, 180, 360)
GIVE_UP_AFTER = timedelta(days=7)


def deliver(
    views: ViewFactory, settings: Settings, watch_id: str, *, at_once: bool = False
) -> Iterator[tuple[Recipient, str]]:
    """Yields each try's recipient and error, if any. `at_once` does not wait for a retry's time."""
    failed: set[str] = set()
    # Read again each time, since the watch may be removed or erased meanwhile.
    while watch := watches.get(views.storage, watch_id):
        due = (each for each in watch.next_deliveries if at_once or each.due <= dates.now())
        if not (delivery := next((each for each in due if each.address not in failed), None)):
            return
        recipient = next(each for each in watch.recipients if each.address == delivery.address)
        error, was_sent = "", False
        try:
            was_sent = _send(views, settings, watch, delivery, recipient)
        except ArchiverError as cause:
            error = str(cause)
            failed.add(delivery.address)
        watches.update(views.storage, watch_id, partial(_after_try, delivery, error))
        if error or was_sent:
            yield recipient, error


def _send(
    views: ViewFactory, settings: Settings, watch: Watch, delivery: Delivery, recipient: Recipient
) -> bool:
    """False if there is nothing to tell, because a capture has been erased."""
    old, new = (views.unrestricted.exactly(c.url, c.at) for c in (delivery.old, delivery.new))
    if not (old and new):
        return False
    public, url = views.for_visitor(Visitor()), typed_url(watch.url)
    notice = ChangeNotice.of(public, settings, delivery.id, url, (old, new), watch.ignore)
    with use_language(portal_languages(views.storage.root, settings)[0]):
        if recipient.is_webhook:
            webhook.post(recipient, notice.as_object(), settings)
        else:
            mail.send(recipient.address, notice, settings.mail)
    return True


def _after_try(tried: Delivery, error: str, watch: Watch) -> Watch:
    now = datetime.now(UTC)
    is_given_up = bool(error) and now - dates.to_datetime(tried.created) > GIVE_UP_AFTER
    if not error or is_given_up:
        rest = tuple(each for each in watch.deliveries if each.id != tried.id)
        return replace(watch, deliveries=rest, undelivered=watch.undelivered + is_given_up)
    wait = timedelta(minutes=RETRY_MINUTES[min(tried.tries, len(RETRY_MINUTES) - 1)])
    again = replace(tried, tries=tried.tries + 1, error=error, due=dates.to_timestamp(now + wait))
    return replace(
        watch, deliveries=tuple(again if each.id == tried.id else each for each in watch.deliveries)
    )
