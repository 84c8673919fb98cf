"""What lasts: the share of each kind of URL or content that is still in the latest crawl."""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.tables import Connection
from reports.common.model import ratio
from reports.common.queries import Bins, keep
from reports.common.site_graph import keep_crossings
from reports.persistence.series import SeriesCrawl


@dataclass(frozen=True, slots=True)
class Trait:
    name: str
    title: str
    #: `urls` or `contents`.
    things: str
    #: A number, in SQL, for each content of the earlier crawl.
    value: str
    #: The study found that the first of these lasted longest.
    classes: Bins


def _either(yes: str, no: str) -> Bins:
    return Bins((0,), (yes, no))


TRAITS = (
    Trait(
        "url_length",
        "URLs, by length",
        "urls",
        "url_length",
        Bins(
            (49, 99), ("under 50 characters", "of 50 to 99 characters", "of 100 characters or more")
        ),
    ),
    Trait(
        "inlinks",
        "URLs, by links from other sites",
        "urls",
        "(NOT is_linked)::INT",
        _either("with inlinks", "without inlinks"),
    ),
    Trait(
        "dynamic",
        "Contents, static or dynamic",
        "contents",
        "dynamic::INT",
        _either("without a query", "with a query"),
    ),
    Trait(
        "last_modified",
        "Contents, by Last-Modified",
        "contents",
        "(NOT dated)::INT",
        _either("with Last-Modified", "without Last-Modified"),
    ),
    Trait(
        "size",
        "Contents, by size",
        "contents",
        "size",
        Bins((9_999, 99_999), ("under 10 kB", "of 10 to 100 kB", "of 100 kB or more")),
    ),
)


@dataclass(frozen=True, slots=True)
class Cohort:
    """One class of one earlier crawl."""

    crawl: str
    days: float
    label: str
    count: int
    lasted: int

    @property
    def share(self) -> float | None:
        return ratio(self.lasted, self.count)


def what_lasts(
    db: Connection, earlier: Sequence[SeriesCrawl], latest: SeriesCrawl
) -> dict[str, list[Cohort]]:
    """By the name of each trait, the youngest cohorts first."""
    found: dict[str, list[Cohort]] = {trait.name: [] for trait in TRAITS}
    for member in reversed(earlier):
        _keep_fates(db, member, latest)
        for trait in TRAITS:
            query = f"""
                SELECT {trait.classes.number(trait.value)}, (count(*), count_if({trait.things}))
                FROM fates WHERE {trait.value} IS NOT NULL GROUP BY 1
            """
            counts = dict(db.execute(query).fetchall())
            found[trait.name] += [
                Cohort(member.name, member.days_to(latest), label, *counts.get(number, (0, 0)))
                for number, label in enumerate(trait.classes.labels)
            ]
    return found


def _keep_fates(db: Connection, member: SeriesCrawl, latest: SeriesCrawl) -> None:
    keep_crossings(db, "crossings", member.crawl, member.contents)
    both = member.bit | latest.bit
    keep(
        db,
        "fates",
        f"""
        SELECT url_length, dynamic, dated, size,
            address IN (SELECT address FROM crossings) AS is_linked,
            address IN (SELECT address FROM urls WHERE crawls & {both} = {both}) AS urls,
            digest IN (SELECT digest FROM digests WHERE crawls & {both} = {both}) AS contents
        FROM {member.contents}
        """,
    )
