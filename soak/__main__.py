"""Kill the commands that write to an archive at random moments, then check that nothing is lost."""

import argparse
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from soak.checks import check_all
from soak.commands import Commands, SoakFailure
from soak.files import damage, write_imports
from soak.pages import ExpectedPages
from soak.sites import SEED, SoakWeb

_CATALOG_LOG = "catalog.sqlite-wal"
#: For each command: the paths whose change shows that it has begun its work, and the CPU-seconds
#: after that within which the first kill of a round falls.
_TARGETS = {
    "crawl": (["spool"], 0.4),
    "import": ([_CATALOG_LOG], 0.08),
    "index": ([_CATALOG_LOG, "search"], 0.5),
    "compact": ([_CATALOG_LOG], 0.15),
    "erase": ([_CATALOG_LOG], 0.15),
    "verify": ([_CATALOG_LOG], 0.06),
}
#: Each kill of a round may fall later than the last, so that a command's last steps are hit too.
_GROWTH = 1.25
#: Sizes at which a crawl closes its WARC files: many small ones, or one that spans many commits.
_WARC_BYTES = (20_000, 80_000, 1_000_000_000)


class Soak:
    """Rounds of new work, in which each command is killed and run again until it succeeds."""

    def __init__(self, folder: Path, web: SoakWeb, kills: int, seed: int) -> None:
        self.commands = Commands(folder / "archive")
        self.expected_pages: ExpectedPages = {}
        self.killed: Counter[str] = Counter()
        self._folder, self._web, self._seed = folder, web, seed
        names = list(_TARGETS)
        self._planned_kills = Counter(names[number % len(names)] for number in range(kills))

    def run(self) -> None:
        settings = (
            *(f"crawl.proxy={self._web.proxy}", "crawl.min_delay=0", "crawl.delay_factor=0"),
            'store.replicas=["replica"]',
        )
        options = ("--country=pt", "--contact=soak@example.org")
        self.commands.run(
            *(f"--set={s}" for s in settings), "init", str(self.commands.root), *options
        )
        number = 0
        while not number or self.killed != self._planned_kills:
            number += 1
            self._round(number)
            counts = ", ".join(f"{name} {self.killed[name]}" for name in _TARGETS)
            print(f"Round {number}. Kills so far: {counts}", flush=True)

    def _round(self, number: int) -> None:
        rng, left = random.Random(f"{self._seed} {number}"), self._planned_kills - self.killed
        if left["crawl"] or left["index"] or number == 1:
            name = f"crawl-{number}"
            self.expected_pages[name] = self._web.change(number, rng)
            size = f"--set=crawl.warc_bytes={rng.choice(_WARC_BYTES)}"
            self._run_with_kills(
                "crawl", number, [size, "crawl", SEED, f"--crawl={name}", "--no-index"]
            )
        if imports := left["import"] or left["compact"] or left["erase"] or number == 1:
            name = f"import-{number}"
            self.expected_pages[name] = write_imports(files := self._folder / name, number, rng)
            self._run_with_kills(
                "import", number, ["import", str(files), f"--crawl={name}", "--no-index"]
            )
        self._run_with_kills("index", number, ["index"])
        if imports:
            self._rewrite(number)
        if left["verify"]:
            # One store in each round, so that every file keeps a valid copy.
            store = self.commands.root / rng.choice(["store", "replica"])
            self._run_with_kills(
                "verify", number, ["verify", "--repair"], lambda: damage(store, 12, rng)
            )

    def _rewrite(self, number: int) -> None:
        """Compact, then erase the site whose picture the round's other sites now refer to."""
        self._run_with_kills("compact", number, ["compact", "--no-index"])
        crawl = f"import-{number}"
        whole = [
            row["url"]
            for row in self.commands.rows("captures", f"--crawl={crawl}")
            if row["mime"] == "image/png" and not row["revisit"]
        ]
        if len(whole) != 1:
            raise SoakFailure(f"`compact` should leave one copy of the picture, and left {whole}.")
        site = whole[0].removesuffix("logo.png")
        self._run_with_kills("erase", number, ["erase", f"{site}*", "--reason=Soak test", "--yes"])
        pages = self.expected_pages[crawl]
        self.expected_pages[crawl] = [page for page in pages if not page.url.startswith(site)]

    def _run_with_kills(
        self, name: str, number: int, arguments: list[str], before: Callable[[], None] | None = None
    ) -> None:
        rng = random.Random(f"{self._seed} {number} {name}")
        watched, window = _TARGETS[name]
        while self.killed[name] < self._planned_kills[name]:
            if before:
                before()
            if not self.commands.kill(arguments, watched, rng.uniform(0, window)):
                return
            self.killed[name] += 1
            window *= _GROWTH
        self.commands.run(*arguments)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="shared among the commands (200)")
    parser.add_argument("--seed", type=int, default=1, help="of the work and the delays (1)")
    options = parser.parse_args()
    if options.kills < 0:
        parser.error("--kills cannot be negative")
    # Settings in the environment could point the commands at a real archive's store or catalog.
    for name in [name for name in os.environ if name.startswith("ARCHIVER_")]:
        del os.environ[name]
    folder, started = Path(tempfile.mkdtemp(prefix="archiver-soak-")), time.monotonic()
    with SoakWeb() as web:
        soak = Soak(folder, web, options.kills, options.seed)
        try:
            soak.run()
            check_all(soak.commands, soak.expected_pages)
        except SoakFailure as failure:
            raise SystemExit(f"{failure}\nThe archive is kept in {folder}.") from None
        finally:
            web.shutdown()
    shutil.rmtree(folder)
    seconds = time.monotonic() - started
    print(f"Passed: {soak.killed.total()} kills with the seed {options.seed}, in {seconds:.0f} s.")


if __name__ == "__main__":
    main()
