"""`archiver console` in a process of its own."""

import base64
import os
import subprocess
import tempfile
from urllib.parse import urlencode, urljoin

from tests.support.browsing import attributes
from tests.support.serving import get
from tests.support.tools import free_port, listens, wait_until

PASSWORD = "uma senha só nossa"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def signed(password=PASSWORD, name="tester"):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


class Console:
    """Use as a context manager."""

    def __init__(self, archive):
        self.archive = archive
        self.port = free_port()
        self.replay_port = wait_until(lambda: (port := free_port()) != self.port and port)
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self._log = tempfile.TemporaryFile("a+")
        self.process = subprocess.Popen(
            self.archive.command(
                "console", f"--port={self.port}", f"--replay-port={self.replay_port}"
            ),
            env=os.environ | {"ARCHIVER_CONSOLE_PASSWORD": PASSWORD},
            stderr=self._log,
            start_new_session=True,
        )
        wait_until(lambda: listens(self.port) or self.process.poll() is not None, "the console")
        return self

    def __exit__(self, *_exception):
        self.process.terminate()
        self.process.wait()
        with self._log:
            self._log.seek(0)
            log = self._log.read()
        assert "Traceback" not in log, log

    def sign_in(self, page, name="tester", password=PASSWORD, url=None):
        """Sign a browser's page in, and leave it on the first page."""
        page.goto(f"{url or self.url}/sign-in")
        page.locator("#name").fill(name)
        page.locator("#password").fill(password)
        page.locator("main form button").click()
        page.wait_for_url(f"{url or self.url}/")

    @property
    def token(self):
        return attributes(self.get("/new"), "[name=token]", "value")[0]

    def get(self, path, **query):
        return get(self.url + path + (f"?{urlencode(query)}" if query else ""), signed())

    def post(self, path, fields=(), /, **more):
        """Send a form, and give the page that it leads to."""
        body = urlencode({"token": self.token, **dict(fields), **more})
        answer = get(self.url + path, signed() | FORM, "POST", body)
        if answer.status == 303:
            return get(urljoin(answer.url, answer.headers["Location"]), signed())
        return answer
