"""What a recipient is told of a change. It holds only text that the public may read."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from archiver.access.view import CaptureView
from archiver.changes.comparison import CaptureText, PageChange, compare
from archiver.changes.page_text import read_text
from archiver.model.capture import Capture
from archiver.model.display import readable_url
from archiver.settings import Settings
from archiver.translation import _, current_language

#: Where `archiver serve` answers unless it is told otherwise.
_LOCAL_PORTAL, _LOCAL_REPLAY = "http://127.0.0.1:8080", "http://127.0.0.1:8081"


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangeNotice:
    """A change of a watched page, for a webhook or a message."""

    #: The same on every try, so that a recipient can tell a repeat.
    id: str
    url: str
    old: Capture
    new: Capture
    #: None if an access rule hides either capture.
    change: PageChange | None
    is_restricted: bool
    portal: str
    replay: str

    @classmethod
    def of(
        cls,
        public: CaptureView,
        settings: Settings,
        notice_id: str,
        url: str,
        captures: tuple[Capture, Capture],
        ignore: str,
    ) -> Self:
        change, is_public = None, all(map(public.access_filter.admits, captures))
        if is_public:
            texts = (CaptureText(c, read_text(public, c, settings.index, ignore)) for c in captures)
            change = compare(*texts)
        return cls(
            id=notice_id,
            url=url,
            old=captures[0],
            new=captures[1],
            change=change,
            is_restricted=not is_public,
            portal=settings.serve.portal_url or _LOCAL_PORTAL,
            replay=settings.serve.replay_url or _LOCAL_REPLAY,
        )

    @property
    def subject(self) -> str:
        return _("%(page)s has changed", page=readable_url(self.url))

    @property
    def comparison_link(self) -> str:
        query = urlencode({"url": self.new.url, "a": self.old.at, "b": self.new.at})
        return f"{self.portal}/compare?{query}"

    def as_text(self) -> str:
        moment, change = current_language().moment, self.change
        parts = [
            f"{self.subject}.",
            _("An access rule hides the text, so it is not sent.") if self.is_restricted else "",
            *((change.title, change.as_text()) if change else ()),
            f"{_('Earlier version')}, {moment(self.old.timestamp)}:\n{self._link(self.old)}",
            f"{_('Later version')}, {moment(self.new.timestamp)}:\n{self._link(self.new)}",
            f"{_('What changed')}:\n{self.comparison_link}",
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def as_object(self) -> dict[str, object]:
        change = self.change
        return {
            "id": self.id,
            "url": self.url,
            # Chat services show this field as markup, so it has nothing that the page wrote.
            "text": f"{self.subject}: {self.comparison_link}",
            **{
                name: {"url": each.url, "timestamp": each.timestamp, "link": self._link(each)}
                for name, each in (("old", self.old), ("new", self.new))
            },
            "compare": self.comparison_link,
            "restricted": self.is_restricted,
            "title": change.title if change else None,
            "diff": change.as_text() if change else None,
            "words_removed": change.removed_words if change else None,
            "words_added": change.added_words if change else None,
        }

    def _link(self, capture: Capture) -> str:
        return f"{self.replay}/web/{capture.at}/{capture.url}"
