"""The share of each class of URL or content that is still in the latest crawl."""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.tables import Connection
from archiver.translation import N_
from reports.common.model import ratio
from reports.common.queries import Bins, materialize
from reports.common.site_graph import materialize_cross_site_links
from reports.persistence.series import SeriesCrawl


@dataclass(frozen=True, slots=True)
class CohortAttribute:
    """An attribute by which the URLs or contents of a crawl are split into cohorts."""

    name: str
    title: str
    #: `urls` or `contents`.
    kind: str
    #: A number, in SQL, for each content of the earlier crawl.
    value: str
    #: The study found that the first of these lasted longest.
    bins: Bins


def _either(yes: str, no: str) -> Bins:
    return Bins((0,), (yes, no))


COHORT_ATTRIBUTES = (
    CohortAttribute(
        "url_length",
        N_("URLs, by length"),
        "urls",
        "url_length",
        Bins(
            (49, 99),
            (
                N_("under 50 characters"),
                N_("of 50 to 99 characters"),
                N_("of 100 characters or more"),
            ),
        ),
    ),
    CohortAttribute(
        "inlinks",
        N_("URLs, by links from other sites"),
        "urls",
        "(NOT is_linked)::INT",
        _either(N_("with inlinks"), N_("without inlinks")),
    ),
    CohortAttribute(
        "dynamic",
        N_("Contents, static or dynamic"),
        "contents",
        "dynamic::INT",
        _either(N_("without a query"), N_("with a query")),
    ),
    CohortAttribute(
        "last_modified",
        N_("Contents, by Last-Modified"),
        "contents",
        "(NOT dated)::INT",
        _either(N_("with Last-Modified"), N_("without Last-Modified")),
    ),
    CohortAttribute(
        "size",
        N_("Contents, by size"),
        "contents",
        "size",
        Bins((9_999, 99_999), (N_("under 10 kB"), N_("of 10 to 100 kB"), N_("of 100 kB or more"))),
    ),
)


@dataclass(frozen=True, slots=True)
class Cohort:
    """The URLs or contents in one bin of one earlier crawl, and how many lasted."""

    crawl: str
    days: float
    label: str
    count: int
    lasted: int

    @property
    def share(self) -> float | None:
        return ratio(self.lasted, self.count)


def measure_cohorts(
    db: Connection, earlier: Sequence[SeriesCrawl], latest: SeriesCrawl
) -> dict[str, list[Cohort]]:
    """The cohorts by attribute name, the most recent first."""
    found: dict[str, list[Cohort]] = {attribute.name: [] for attribute in COHORT_ATTRIBUTES}
    for member in reversed(earlier):
        _materialize_survival(db, member, latest)
        for attribute in COHORT_ATTRIBUTES:
            query = f"""
                SELECT {attribute.bins.number(attribute.value)},
                    (count(*), count_if({attribute.kind}))
                FROM survival WHERE {attribute.value} IS NOT NULL GROUP BY 1
            """
            counts = dict(db.execute(query).fetchall())
            found[attribute.name] += [
                Cohort(member.name, member.days_to(latest), label, *counts.get(number, (0, 0)))
                for number, label in enumerate(attribute.bins.labels)
            ]
    return found


def _materialize_survival(db: Connection, member: SeriesCrawl, latest: SeriesCrawl) -> None:
    materialize_cross_site_links(db, "cross_site_links", member.crawl, member.contents)
    both = member.bit | latest.bit
    materialize(
        db,
        "survival",
        f"""
        SELECT url_length, dynamic, dated, size,
            address IN (SELECT address FROM cross_site_links) AS is_linked,
            address IN (SELECT address FROM urls WHERE crawls & {both} = {both}) AS urls,
            digest IN (SELECT digest FROM digests WHERE crawls & {both} = {both}) AS contents
        FROM {member.contents}
        """,
    )
