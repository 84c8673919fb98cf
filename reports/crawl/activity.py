"""A crawl's totals: progress, outcomes, statuses, media types and savings."""

from math import ceil
from typing import Any

from archiver.model.crawl_log import FetchOutcome
from archiver.tables import Connection
from archiver.translation import N_, _
from reports.common import words
from reports.common.model import Chart, ChartSeries, ChartType, Exhibit, ReportTable, Unit, ratio
from reports.common.queries import records, single_row

Rows = list[dict[str, Any]]

#: In milliseconds.
_SPANS = {
    N_("Days"): 86_400_000,
    N_("Hours"): 3_600_000,
    N_("Minutes"): 60_000,
    N_("Seconds"): 1000,
}
_STEPS = sorted(
    {50, 100, 200, 500, *(span * n for span in _SPANS.values() for n in (1, 2, 5, 10, 20))}
)
_MAX_STEPS, _MAX_BARS = 18, 10
_IN_DUPLICATES = f"coalesce(sum(size) FILTER (outcome = '{FetchOutcome.DUPLICATE}'), 0)"
_count, _share, _bytes = Unit.COUNT.show, Unit.SHARE.show, Unit.BYTES.show


def totals(db: Connection) -> dict[str, Any]:
    (found,) = records(
        db,
        f"""
        SELECT count(*) AS entries, count(*) FILTER (is_request) AS requests,
            count(*) FILTER (is_capture) AS captures,
            count(*) FILTER (outcome = '{FetchOutcome.DUPLICATE}') AS duplicates,
            (SELECT count(*) FROM results WHERE outcome = '{FetchOutcome.REFUSED}') AS refused,
            (SELECT count(*) FROM results WHERE outcome = '{FetchOutcome.FAILED}') AS failed,
            count(DISTINCT site) FILTER (is_request) AS sites,
            coalesce(sum(size), 0) AS received_bytes, {_IN_DUPLICATES} AS duplicate_bytes,
            strftime(min(time), '%Y%m%d%H%M%S') AS first,
            strftime(max(time), '%Y%m%d%H%M%S') AS last
        FROM log
        """,
    )
    return found


def progress(db: Connection) -> Rows:
    """Running totals at even steps, from the crawl's start."""
    first, last = single_row(db, "SELECT epoch_ms(min(time)), epoch_ms(max(time)) FROM log")
    min_step = (last - first + 1) / _MAX_STEPS
    step = next(
        (step for step in _STEPS if step >= min_step), _STEPS[-1] * ceil(min_step / _STEPS[-1])
    )
    return records(
        db,
        f"""
        SELECT strftime(make_timestamp_ms({first} + number * {step}), '%Y%m%d%H%M%S') AS timestamp,
            number * {step / 1000}::DOUBLE AS seconds,
            coalesce(sum(requests) OVER so_far, 0) AS requests,
            coalesce(sum(captures) OVER so_far, 0) AS captures,
            coalesce(sum(bytes) OVER so_far, 0) AS received_bytes,
            coalesce(requests, 0) * 1000 / {step} AS requests_a_second
        FROM range({(last - first) // step + 2}) AS steps(number) LEFT JOIN (
            SELECT (epoch_ms(time) - {first}) // {step} + 1 AS number, sum(size) AS bytes,
                count(*) FILTER (is_request) AS requests, count(*) FILTER (is_capture) AS captures
            FROM log GROUP BY 1
        ) USING (number) WINDOW so_far AS (ORDER BY number) ORDER BY number
        """,
    )


def outcomes(db: Connection) -> Rows:
    return records(
        db,
        "SELECT outcome, reason, count(*) AS urls FROM results GROUP BY ALL ORDER BY 3 DESC, 1, 2",
    )


def statuses(db: Connection) -> Rows:
    return records(
        db,
        "SELECT status, count(*) AS requests FROM log WHERE is_request "
        "GROUP BY 1 ORDER BY 2 DESC, 1",
    )


def types(db: Connection) -> Rows:
    return records(
        db,
        f"""
        SELECT coalesce(nullif(type, ''), 'unknown') AS type, count(*) AS captures,
            coalesce(sum(size), 0) AS received_bytes, {_IN_DUPLICATES} AS duplicate_bytes
        FROM log WHERE is_capture GROUP BY 1 ORDER BY 2 DESC, 1
        """,
    )


def progress_exhibit(steps: Rows, sums: dict[str, Any]) -> Exhibit:
    duration = steps[-1]["seconds"] * 1000
    unit = next((unit for unit, span in _SPANS.items() if duration >= 3 * span), N_("Seconds"))
    times = [step["seconds"] * 1000 / _SPANS[unit] for step in steps]
    series = [
        ChartSeries(label, times, [step[name] for step in steps], ChartType.LINE, muted)
        for name, label, muted in (
            ("requests", _("Requests"), True),
            ("captures", _("Captures"), False),
        )
    ]
    peak = Unit.NUMBER.show(max(step["requests_a_second"] for step in steps))
    finding = N_("The crawl made %(requests)s.")
    if len(steps) > 2:
        finding = N_("The crawl made %(requests)s, at up to %(rate)s a second.")
    return Exhibit(
        name="progress",
        title=_("Progress"),
        finding=_(finding, requests=words.requests(sums["requests"]), rate=peak),
        definition=_("Running totals at even steps of time. The rate is in requests a second."),
        table=ReportTable(
            [
                *((_(unit), Unit.NUMBER), (_("Requests"), Unit.COUNT), (_("Captures"), Unit.COUNT)),
                *((_("Received"), Unit.BYTES), (_("Rate"), Unit.NUMBER)),
            ],
            [[time, *values[2:]] for time, values in zip(times, _values(steps), strict=True)],
        ),
        chart=Chart(series, _("%(unit)s from the start", unit=_(unit)), _("So far"), Unit.COUNT),
    )


def outcomes_exhibit(found: Rows, sums: dict[str, Any]) -> Exhibit:
    found = [item | {"outcome": words.state(item["outcome"])} for item in found]
    captured = sum(item["urls"] for item in found) - sums["refused"] - sums["failed"]
    return Exhibit(
        name="outcomes",
        title=_("Outcomes"),
        finding=_(
            "Of the crawl's URLs, %(captured)s were captured, %(refused)s were refused and "
            "%(failed)s failed.",
            captured=_count(captured),
            refused=_count(sums["refused"]),
            failed=_count(sums["failed"]),
        ),
        definition=_(
            "URLs, by outcome and by the scope reason, the rule that refused or the kind of "
            "failure. Each counts once, by its best attempt. A duplicate is captured as a revisit."
        ),
        table=ReportTable(
            [(_("Outcome"), Unit.TEXT), (_("Reason"), Unit.TEXT), (_("URLs"), Unit.COUNT)],
            _values(found),
        ),
        chart=_bars(
            {f"{item['outcome']}: {item['reason']}": item["urls"] for item in found}, _("URLs")
        ),
        in_summary=True,
    )


def statuses_exhibit(found: Rows, sums: dict[str, Any]) -> Exhibit:
    counts = {str(item["status"] or _("no answer")): item["requests"] for item in found}
    answered = _share(ratio(counts.get("200", 0), sums["requests"]))
    return Exhibit(
        name="statuses",
        title=_("Responses"),
        finding=_("%(share)s of requests got status 200.", share=answered)
        if found
        else _("No request was made."),
        definition=_("Requests, by the HTTP status of their responses."),
        table=ReportTable(
            [(_("Status"), Unit.TEXT), (_("Requests"), Unit.COUNT)], list(counts.items())
        ),
        chart=_bars(counts, _("Requests")),
    )


def types_exhibit(found: Rows, sums: dict[str, Any]) -> Exhibit:
    found = [item | {"type": words.class_name(item["type"])} for item in found]
    finding = _("Nothing was captured.")
    if found:
        share = _share(found[0]["captures"] / sums["captures"])
        finding = _(
            "The commonest type is %(type)s, with %(share)s of captures.",
            type=found[0]["type"],
            share=share,
        )
    return Exhibit(
        name="types",
        title=_("Media types"),
        finding=finding,
        definition=_(
            "Captures, by declared media type, with the bytes received (with HTTP heads), "
            "and how many of those were duplicates."
        ),
        table=ReportTable(
            [
                *((_("Type"), Unit.TEXT), (_("Captures"), Unit.COUNT)),
                *((_("Received"), Unit.BYTES), (_("In duplicates"), Unit.BYTES)),
            ],
            _values(found),
        ),
        chart=_bars({item["type"]: item["captures"] for item in found}, _("Captures")),
        page_rows=15,
        in_summary=True,
        summary_rows=5,
    )


def savings_exhibit(sums: dict[str, Any]) -> Exhibit:
    sizes = {
        _("Received"): sums["received_bytes"],
        _("Received without duplicates"): sums["received_bytes"] - sums["duplicate_bytes"],
        _("Stored"): sums["stored_bytes"],
    }
    return Exhibit(
        name="savings",
        title=_("Savings"),
        finding=_(
            "Storing each body once saved %(saved)s of content. The crawl received %(received)s, "
            "and its files take %(stored)s.",
            saved=_bytes(sums["saved_bytes"]),
            received=_bytes(sums["received_bytes"]),
            stored=_bytes(sums["stored_bytes"]),
        ),
        definition=_(
            "A duplicate is stored as a short revisit record. What is saved is the size of its "
            "decoded body. What is received is counted on the wire, with HTTP heads. The files are "
            "compressed, and hold each request too."
        ),
        table=ReportTable([(_("Bytes"), Unit.TEXT), (_("Size"), Unit.BYTES)], list(sizes.items())),
        chart=_bars(sizes, "", Unit.BYTES),
        in_summary=True,
    )


def _bars(counts: dict[str, int], label: str, unit: Unit = Unit.COUNT) -> Chart:
    labels = list(counts)[:_MAX_BARS]
    return Chart(
        [ChartSeries(label, labels, [counts[k] for k in labels], ChartType.BARS)], "", label, unit
    )


def _values(found: Rows) -> list[list[Any]]:
    return [list(item.values()) for item in found]
