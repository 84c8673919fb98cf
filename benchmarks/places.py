"""The precision of place names, by the model-labelled rows of place_labels.tsv.

    apt-get download debian-history && dpkg -x debian-history_2.28_all.deb history
    python -m benchmarks.places history/usr/share/doc/debian-history/docs

The rules were tuned on other texts. A place is right if the page means that place.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

from archiver.extract.parsing import parse
from archiver.extract.places.finder import PlaceFinder
from archiver.model.places import Place
from tests.support.tools import real_site

#: Each language, with the country of an archive that would hold it.
HISTORY = {"de": "de", "en": "gb", "es": "es", "fr": "fr", "it": "it", "pt": "pt", "ru": "ru"}
GUIDE = {"ca": "es", "cs": "cz", "da": "dk", "nl": "nl", "sv": "se"}


def found(history: Path) -> Iterator[tuple[str, str, Place]]:
    """The manual and the page of each place."""
    guide = real_site("doc/installation-guide-amd64")
    for manual, root, pattern, countries in (
        ("history", history, "*.{}.html", HISTORY),
        ("installation guide", guide, "{}/*.html", GUIDE),
    ):
        for language, country in countries.items():
            finder = PlaceFinder(country, (language,))
            for path in sorted(root.glob(pattern.format(language))):
                page = parse(path.read_bytes(), "text/html")
                fields = page.text_fields
                text = "\n".join((fields.title, fields.meta, fields.body))
                for place in finder.of_page(text, page.language("cld2"), []):
                    yield manual, str(path.relative_to(root)), place


def main(history: Path) -> None:
    with Path(__file__).with_name("place_labels.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        labels = {(row["page"], row["place"]): row["model_label"] for row in rows}
    groups: dict[tuple[str, str], list[str | None]] = {}
    for manual, page, place in found(history):
        kind = "towns" if place.geonameid else "countries"
        label = labels.get((page, f"{place.name}, {place.country}"))
        groups.setdefault((manual, kind), []).append(label)
    for (manual, kind), own in groups.items():
        right, wrong = own.count("right"), own.count("wrong")
        print(f"{manual}, {kind}: {right} right, {wrong} wrong, {own.count(None)} without a label")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
