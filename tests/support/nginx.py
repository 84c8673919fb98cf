"""nginx on the loopback, with the configuration that the guide gives."""

import re
import subprocess
import tomllib
from contextlib import contextmanager

from tests.support.tools import ROOT, listens, program, wait_until


def _documented(language):
    manual = (ROOT / "docs/guides/serve.md").read_text()
    return re.search(rf"```{language}\n(.*?)```", manual, re.S)[1]


def documented_settings():
    return tomllib.loads(_documented("toml"))["serve"]


def documented_sites(served):
    ports = {":8080": served.port, ":8081": served.replay_port}
    return re.sub(r":808[01]", lambda found: f":{ports[found[0]]}", _documented("nginx"))


@contextmanager
def running(folder, sites, port):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {folders}\n{sites} }}"
    )
    command = [program("nginx", "/usr/sbin"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: process.poll() is not None or listens(port), "nginx")
            assert process.poll() is None
            yield
        finally:
            process.terminate()
