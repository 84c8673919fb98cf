"""The ways in which real servers are unfriendly. Each class serves one folder of files."""

import mimetypes
import re
import time
from collections import Counter
from urllib.parse import unquote, urlsplit

from tests.support.web import response

#: Seconds that stand for "a few minutes".
OUTAGE_SECONDS = 2.0
HOME, ROBOTS = "/index.html", "/robots.txt"

CHALLENGES = (
    response(
        "Just a moment...", 403, headers={"Server": "cloudflare", "cf-mitigated": "challenge"}
    ),
    response(
        "<script src=/challenge.js></script>", 202, headers={"x-amzn-waf-action": "challenge"}
    ),
)


def error(status, headers=()):
    return response(f"<h1>Error {status}</h1>Please come back later.", status, headers=headers)


class FolderServer:
    """Serves its files. `paths` are those that links lead to, and `random` is seeded."""

    #: The path that other sites link to.
    entry_path = HOME
    #: Whether the folder must have pictures.
    needs_pictures = False

    def __init__(self, folder, paths, random):
        self.folder, self.random = folder, random
        self.pages = sorted(path for path in paths if path.endswith(".html") and path != HOME)
        #: How often each path has been asked for.
        self.tries = Counter()
        #: The paths that got anything but their file, at least once.
        self.affected = set()
        self.prepare()

    def prepare(self):
        """Make the seeded choices."""

    def cause(self, path):
        """Why no number of retries could fetch this path, in the crawl report's words; or None."""

    def override(self, request, path):
        """The answer that is sent instead of the file, if any."""

    def __call__(self, request):
        path = unquote(urlsplit(request.url).path)
        self.tries[path] += 1
        if (answer := self.override(request, path)) is None:
            return self.file(path)
        self.affected.add(path)
        return answer

    def file(self, path):
        file = self.folder / path.lstrip("/")
        if not file.is_file():
            return response("Not found", 404)
        return response(file.read_bytes(), type=mimetypes.guess_type(file)[0] or "text/plain")

    def sample_pages(self, count):
        return self.random.sample(self.pages, count)


class Challenging(FolderServer):
    """A CDN that challenges every request, and on some sites that for robots.txt too."""

    def prepare(self):
        self.challenge = self.random.choice(CHALLENGES)
        self.exempt = self.random.choice([None, ROBOTS])

    def cause(self, path):
        return "challenge"

    def override(self, request, path):
        return None if path == self.exempt else self.challenge


class ChallengingSomePages(FolderServer):
    """A CDN with a rule for a few pages."""

    def prepare(self):
        self.challenged = {path: self.random.choice(CHALLENGES) for path in self.sample_pages(3)}

    def cause(self, path):
        return "challenge" if path in self.challenged else None

    def override(self, request, path):
        return self.challenged.get(path)


class TemporarilyDown(FolderServer):
    """Answers only with an error for a while, from some request on, perhaps the first."""

    answers = tuple(map(error, (503, 429, 520, 521, 522, 523, 524)))

    def prepare(self):
        self.answer = self.random.choice(self.answers)
        self.start, self.end = self.random.choice([1, 2, 20]), None

    def override(self, request, path):
        if self.tries.total() == self.start:
            self.end = time.monotonic() + OUTAGE_SECONDS
        return self.answer if self.end and time.monotonic() < self.end else None


class TemporarilyChallenging(TemporarilyDown):
    """A CDN that is told for a while that the site is under attack."""

    answers = CHALLENGES


class RateLimited(FolderServer):
    """Takes 30 requests, and then none for a second. It may not say for how long."""

    def prepare(self):
        retry_after = {"Retry-After": "1"}
        self.answer = self.random.choice(
            [error(429, retry_after), error(503, retry_after), error(429)]
        )
        self.served, self.closed_until = 0, 0

    def override(self, request, path):
        if time.monotonic() < self.closed_until:
            return self.answer
        self.served += 1
        if self.served % 30 == 0:
            self.closed_until = time.monotonic() + 1
        return None


class AlwaysRetryAfter(FolderServer):
    """Asks for an hour's wait, every time."""

    def prepare(self):
        self.answer = error(self.random.choice([429, 503]), {"Retry-After": "3600"})
        self.exempt = self.random.choice([None, ROBOTS])

    def cause(self, path):
        return "wait-too-long"

    def override(self, request, path):
        return None if path == self.exempt else self.answer


class Intermittent(FolderServer):
    """Some paths fail up to three times, with an error or a dropped connection."""

    def prepare(self):
        paths = [self.random.choice([ROBOTS, HOME]), *self.sample_pages(4)]
        statuses = (500, 502, 503, 504, 520, 522, 524, None)
        self.faults = {p: self.random.choices(statuses, k=self.random.randint(1, 3)) for p in paths}

    def override(self, request, path):
        if not self.faults.get(path):
            return None
        status = self.faults[path].pop()
        return error(status) if status else iter(())


class PartlyBroken(FolderServer):
    """A few pages always fail."""

    def prepare(self):
        self.broken = {path: self.random.choice([500, 503, 522]) for path in self.sample_pages(2)}

    def cause(self, path):
        return f"http-{self.broken[path]}" if path in self.broken else None

    def override(self, request, path):
        return error(self.broken[path]) if path in self.broken else None


class Truncating(FolderServer):
    """Disconnects in the middle of some bodies: once for most, and always for one."""

    def prepare(self):
        self.always, *others = self.sample_pages(4)
        self.once = {HOME, *others}

    def cause(self, path):
        return "truncated" if path == self.always else None

    def override(self, request, path):
        if path != self.always and not (path in self.once and self.tries[path] == 1):
            return None
        head, _, body = self.file(path).partition(b"\r\n\r\n")
        half = body[: len(body) // 2]
        if self.random.random() < 0.5:
            head = re.sub(rb"Content-Length: \d+", b"Transfer-Encoding: chunked", head)
            half = b"%x\r\n%b\r\n" % (len(half), half)
        return iter([head + b"\r\n\r\n" + half])


class Slow(FolderServer):
    """Some pages come late, and in pieces."""

    def prepare(self):
        self.slow = self.sample_pages(4)

    def override(self, request, path):
        return self._pieces(self.file(path)) if path in self.slow else None

    def _pieces(self, answer):
        answer, step = answer.replace(b"\r\n", b"\r\nConnection: close\r\n", 1), len(answer) // 3
        for start in range(0, len(answer), step):
            time.sleep(0.2)
            yield answer[start : start + step]


class CookieFromRoot(FolderServer):
    """`/` sets a cookie and leads to the home page. Without it, pages redirect to `/`."""

    entry_path = "/"

    def override(self, request, path):
        if path == "/":
            headers = {"Location": HOME, "Set-Cookie": "entered=1; Path=/"}
            return response(status=302, headers=headers)
        if path != ROBOTS and "entered=1" not in request.headers.get("cookie", ""):
            return response(status=302, headers={"Location": "/"})
        return None


class CookieCheck(FolderServer):
    """Any page sets a cookie and redirects to itself, until the cookie comes back."""

    def override(self, request, path):
        if "checked=1" in request.headers.get("cookie", ""):
            return None
        headers = {"Location": request.url, "Set-Cookie": "checked=1; Path=/"}
        return response(status=302, headers=headers)


class SessionInPath(FolderServer):
    """ASP.NET without cookies: every page is sent to an address that holds a new session."""

    def override(self, request, path):
        if found := re.fullmatch(r"/\(X\(1\)S\(\w{24}\)\)(/.*)", path):
            return self.file(found[1])
        if not path.endswith(".html"):
            return None
        session = "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz012345", k=24))
        return response(status=302, headers={"Location": f"/(X(1)S({session})){path}"})


class RequiresAccept(FolderServer):
    """Answers 406 unless a page is requested with a browser's Accept header."""

    def override(self, request, path):
        is_named = "text/html" in request.headers.get("accept", "")
        return error(406) if path.endswith(".html") and not is_named else None


class RequiresLanguage(FolderServer):
    """Sends its real pages only to those who ask for Portuguese first."""

    def override(self, request, path):
        is_asked = request.headers.get("accept-language", "").startswith("pt")
        abroad = response("<p>Welcome to our international edition.")
        return abroad if path.endswith(".html") and not is_asked else None


class RequiresReferer(FolderServer):
    """Serves its pictures only to its own pages."""

    needs_pictures = True

    def override(self, request, path):
        is_own = urlsplit(request.headers.get("referer", "")).hostname == request.host
        return error(403) if path.endswith(".png") and not is_own else None


SERVERS = (
    *(FolderServer, Challenging, Challenging, ChallengingSomePages, TemporarilyChallenging),
    *(TemporarilyDown, TemporarilyDown, RateLimited, AlwaysRetryAfter, Intermittent, PartlyBroken),
    *(Truncating, Slow, CookieFromRoot, CookieCheck, SessionInPath),
    *(RequiresAccept, RequiresLanguage, RequiresReferer),
)
