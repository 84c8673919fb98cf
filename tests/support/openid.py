"""npm's oidc-provider, on the loopback."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.tools import TOOLS, free_port, lacking, listens, program, wait_until

SECRET = "the-clients-secret"


@contextmanager
def openid_provider(people, console_url):
    """Gives the console's settings for it. `people` has each person's claims, by subject."""
    library = TOOLS / "openid/node_modules/oidc-provider/lib/index.js"
    if not library.exists():
        lacking("oidc-provider")
    callback, port = f"{console_url}/sign-in/openid/callback", free_port()
    client = {"client_id": "archiver", "client_secret": SECRET, "redirect_uris": [callback]}
    setup = {"library": library.as_uri(), "port": port, "client": client, "people": people}
    command = [program("node"), Path(__file__).with_suffix(".mjs"), json.dumps(setup)]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: process.poll() is not None or listens(port), "the provider")
            yield {
                "console.url": console_url,
                "console.openid_issuer": f"http://127.0.0.1:{port}",
                "console.openid_client_id": "archiver",
            }
        finally:
            process.terminate()
