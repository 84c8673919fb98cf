"""Real SeaweedFS, PostgreSQL and OpenSearch servers, on loopback, each in a folder of its own."""

import os
import random
import re
import secrets
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.tools import TOOLS, free_port, lacking, listens, program, wait_until

# PostgreSQL and OpenSearch refuse to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


class Server:
    """Use as a context manager. `stop` and `start` keep its data and its port."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="archiver-server-"))
        self.process = None
        try:
            if _USER:
                shutil.chown(self.folder, _USER)
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def launch(self, command, ready, **options):
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=self.folder, **options
            )

        def started():
            assert self.process.poll() is None, log.read_text()[-3000:]
            return ready()

        wait_until(started, type(self).__name__, seconds=300)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class SeaweedFS(Server):
    def prepare(self):
        self.weed = program("weed")
        # It opens four ports in a row, and each of those plus 10000. All lie below the range that
        # the system hands out.
        while True:
            self.port = random.SystemRandom().randrange(11000, 22000, 4)
            if not any(listens(self.port + i + j) for i in range(4) for j in (0, 10000)):
                break
        self.endpoint = f"http://127.0.0.1:{self.port + 3}"
        once = Config(retries={"total_max_attempts": 1})
        self.client = boto3.client("s3", endpoint_url=self.endpoint, config=once)

    def start(self):
        ports = zip(("master", "volume", "filer", "s3"), range(4), strict=True)
        command = [
            *(self.weed, "server", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-s3", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=200", "-volume.preStopSeconds=0"),
            *(f"-{name}.port={self.port + step}" for name, step in ports),
        ]
        self.launch(command, self._takes_writes)
        for _ in range(10):
            if not self._has_dropped_a_client():
                break
            self.stop()
            self.launch(command, self._takes_writes)

    def _has_dropped_a_client(self):
        """SeaweedFS 4.18's master then loops for ever on a closed channel, using a whole core.

        Its parts each connect twice, and at times the first connection's end removes the second.
        """
        log = (self.folder / "server.log").read_text().rpartition("Start Seaweed Master")[2]
        latest = {client: sign for sign, client in re.findall(r" ([+-]) client (\S+)", log)}
        return "-" in latest.values()

    def _takes_writes(self):
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket="archive")
            return self.client.put_object(Bucket="archive", Key="ready", Body=b"ready" * 1000)
        except (BotoCoreError, ClientError):
            return False

    def new_url(self):
        """The address of an empty store."""
        return f"s3://archive/{secrets.token_hex(6)}?endpoint={self.endpoint}"


class PostgreSQL(Server):
    def prepare(self):
        initdb = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self.programs = Path(initdb).resolve().parent
        self.port = free_port()
        # Under ICU, text does not sort by its bytes, which a C locale would hide.
        options = "-D data -U archiver -A trust -E UTF8 --no-sync --locale=C.UTF-8"
        options += " --locale-provider=icu --icu-locale=pt-PT"
        self._run("initdb", *options.split(), check=True)

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -k {self.folder} -c max_connections=300"
        command = [self.programs / "postgres", *options.split()]
        probe = f"-h 127.0.0.1 -p {self.port} -U archiver -d postgres".split()
        self.launch(command, lambda: self._run("pg_isready", *probe).returncode == 0, user=_USER)

    def stop(self):
        if self.process:
            self._run("pg_ctl", "-D", "data", "-m", "fast", "stop")
        super().stop()

    def new_url(self):
        """The address of an empty database."""
        name = f"archive_{secrets.token_hex(6)}"
        self._run(
            "createdb", *f"-h 127.0.0.1 -p {self.port} -U archiver {name}".split(), check=True
        )
        return f"postgresql://archiver@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments, check=False):
        command = [self.programs / name, *arguments]
        return subprocess.run(
            command, cwd=self.folder, user=_USER, capture_output=True, check=check
        )


class OpenSearch(Server):
    def prepare(self):
        self.prefix = TOOLS / "opensearch"
        launcher = self.prefix / "bin/opensearch"
        if not launcher.exists():
            lacking("OpenSearch")
        # A home of its own, since it writes beside its configuration.
        installed = launcher.resolve().parents[1]
        self.home = self.folder / "home"
        for name in ("bin", "config"):
            shutil.copytree(installed / name, self.home / name)
        for name in ("lib", "modules", "agent"):
            (self.home / name).symlink_to(installed / name)
        for name in ("plugins", "logs"):
            (self.home / name).mkdir()
        for path in (self.home, *self.home.rglob("*")) if _USER else ():
            if not path.is_symlink():
                shutil.chown(path, _USER)
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"

    def start(self):
        environment = {
            "PATH": "/usr/bin:/bin",
            "OPENSEARCH_JAVA_HOME": str(self.prefix / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        command = [
            self.home / "bin/opensearch",
            *("-Ediscovery.type=single-node", "-Enetwork.host=127.0.0.1"),
            *(f"-Ehttp.port={self.port}", f"-Etransport.port={free_port()}"),
            "-Ecluster.routing.allocation.disk.threshold_enabled=false",
        ]
        self.launch(command, self._is_healthy, user=_USER, env=environment)

    def _is_healthy(self):
        try:
            health = f"{self.endpoint}/_cluster/health?wait_for_status=yellow"
            with urllib.request.urlopen(health, timeout=60):
                return True
        except OSError:
            return False

    def new_url(self):
        """The address of an index that does not exist yet."""
        return f"{self.endpoint}/archive-{secrets.token_hex(6)}"
