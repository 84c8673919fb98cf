"""`archiver serve` in a process of its own, and a client that reaches nothing else."""

import http.client
import json
import subprocess
import tempfile
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlencode, urljoin, urlsplit

from tests.support.tools import free_port, listens, wait_until


@dataclass
class Answer:
    url: str
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


def get(url, headers=None, method="GET", body=None):
    """One request to a server on the loopback, with the URL sent exactly as given."""
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1", f"{url} is outside the archive"
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    try:
        connection.request(method, url.split(parts.netloc, 1)[1] or "/", body, headers or {})
        response = connection.getresponse()
        return Answer(url, response.status, response.headers, response.read())
    finally:
        connection.close()


class Served:
    """Use as a context manager. `settings` are overrides for this server alone."""

    def __init__(self, archive, settings=None):
        self.archive = archive
        self.settings = {"serve.workers": 1} | (settings or {})
        self.port = free_port()
        self.replay_port = wait_until(lambda: (port := free_port()) != self.port and port)
        self.portal = f"http://127.0.0.1:{self.port}"
        self.replay = f"http://127.0.0.1:{self.replay_port}"

    def __enter__(self):
        settings = [f"--set={key}={json.dumps(value)}" for key, value in self.settings.items()]
        ports = ["--port", str(self.port), "--replay-port", str(self.replay_port)]
        self._log = tempfile.TemporaryFile("a+")
        command = self.archive.command(*settings, "serve", *ports)
        self.process = subprocess.Popen(command, stderr=self._log)
        wait_until(self._has_started, "archiver serve")
        return self

    def _has_started(self):
        assert self.process.poll() is None, self.log
        return listens(self.replay_port)

    def __exit__(self, *_exception):
        self.process.terminate()
        self.process.wait()
        log = self.log
        self._log.close()
        assert "Traceback" not in log, log

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def get(self, path, headers=None, *, follow=False, method="GET", body=None, **query):
        """Ask for a URL, or for a path: of replay if it begins with /web/, else of the portal."""
        base = self.replay if path.startswith("/web/") else self.portal
        url = base + path if path.startswith("/") else path
        answer = get(url + (f"?{urlencode(query, True)}" if query else ""), headers, method, body)
        for _ in range(20):
            if not (follow and 300 <= answer.status < 400):
                return answer
            answer = get(urljoin(answer.url, answer.headers["Location"]), headers)
        raise AssertionError(f"{url} redirects for ever")
