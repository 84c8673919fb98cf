"""Where a report goes: the terminal, files, or the portal."""

from dataclasses import dataclass
from pathlib import Path

from archiver.archive import Archive
from archiver.cli.output import counted, print_json, say
from archiver.errors import UsageError
from archiver.model.rules import Visitor
from archiver.storage.audit import audit
from archiver.translation import _, use_language
from archiver.translation.catalogs import named_language, portal_languages
from archiver.translation.language import ENGLISH, Language
from reports.commands.options import check_output, replacing, writing
from reports.common.model import Report
from reports.render import published
from reports.render.text import print_summary, save_tables


@dataclass(frozen=True, slots=True)
class ReportOutputs:
    """The output options of a report command."""

    archive: Archive
    page: Path | None
    csv: Path | None
    xlsx: Path | None
    language: Language
    #: The languages to publish in. Empty if the report is not to be published.
    public: list[Language]
    as_json: bool

    @classmethod
    def checked(
        cls,
        archive: Archive,
        page: Path | None,
        csv: Path | None,
        xlsx: Path | None,
        language: str,
        publish: bool,
        as_json: bool,
    ) -> "ReportOutputs":
        """A report can take minutes, so a mistake in these is found first."""
        if page and page.suffix.lower() in (".csv", ".json", ".pdf", ".xls", ".xlsx", ".ods"):
            raise UsageError(
                "-o writes an HTML page, which a browser prints as PDF. For tables use "
                "--xlsx FILE.xlsx or --csv DIR, and for JSON use --json."
            )
        if xlsx and xlsx.suffix.lower() != ".xlsx":
            raise UsageError(f"--xlsx takes a file whose name ends in .xlsx, not {xlsx}.")
        check_output(page)
        check_output(xlsx)
        if csv and csv.exists() and not csv.is_dir():
            raise UsageError(f"--csv takes a folder, and {csv} is a file.")
        root, settings = archive.root, archive.settings
        # The portal's own English, if it offers English, replaces the standard one.
        offered = [ENGLISH, *portal_languages(root, settings)] if publish else []
        public = list({each.code: each for each in offered}.values())
        chosen = named_language(root, settings, language)
        return cls(archive, page, csv, xlsx, chosen, public, as_json)

    def write(self, english: Report) -> None:
        if self.as_json:
            print_json(english.values)
        report = english.in_language(self.language)
        with use_language(self.language):
            if not (self.as_json or self.page or self.csv or self.xlsx or self.public):
                print_summary(report)
                return
            self._write_files(report)
            if self.public:
                self._publish(english)
            for note in report.notes:
                say(_("Note: %(note)s", note=note))

    def _write_files(self, report: Report) -> None:
        if self.csv:
            say(f"Wrote {counted(len(save_tables(report, self.csv)), 'table')} in {self.csv}.")
        if self.xlsx:
            from reports.render.workbook import save_workbook

            with replacing(self.xlsx) as draft:
                save_workbook(report, draft)
        if self.page:
            with writing(self.page) as file:
                file.write(self._html(report, is_public=False))

    def _publish(self, english: Report) -> None:
        shown = {crawl.name for crawl in self.archive.view(Visitor()).crawls()}
        if hidden := [name for name in english.crawls if name not in shown]:
            raise UsageError(
                f"The crawl {hidden[0]!r} is hidden from the public, so the report was not "
                "published. Choose another with --crawl, or first keep the trial or lift its rule."
            )
        pages = {}
        for language in self.public:
            with use_language(language):
                pages[language.code] = self._html(english.in_language(language), is_public=True)
        published.publish(self.archive.storage.writable_stores(), english, pages)
        audit(self.archive.storage, "report publish", english.name)
        say(f"Published as {english.name}.")

    def _html(self, report: Report, *, is_public: bool) -> str:
        # Imported late, since matplotlib is slow to load.
        from reports.render.page import page

        return page(report, self.archive.settings.portal.accent, is_public=is_public)
