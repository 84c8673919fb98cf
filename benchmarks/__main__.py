"""`python -m benchmarks [JOB...]` compares each job with another tool, and prints the figures."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from benchmarks.harness import Bench, Figure


def jobs() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [path.stem for path in modules if "\ndef run(bench" in path.read_text()]


def line(figure: Figure) -> str:
    limits = {"at least": figure.at_least, "at most": figure.at_most}
    target = ", ".join(f"{word} {value:g}" for word, value in limits.items() if value is not None)
    verdict = f"{target}: {'met' if figure.is_met else 'MISSED'}" if target else ""
    value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    return f"| {figure.name} | {value} {figure.unit} | {verdict} | {figure.detail} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(jobs()))
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side (3)")
    parser.add_argument("--scale", type=float, default=1, help="0.1 takes a tenth of the input")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs()):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    print("| Measure | Result | Aim | From |\n|---|---|---|---|")
    for job in options.jobs or jobs():
        with tempfile.TemporaryDirectory(prefix=f"archiver-bench-{job}-") as folder:
            bench = Bench(Path(folder), options.repeats, options.scale)
            for figure in importlib.import_module(f"benchmarks.{job}").run(bench):
                print(line(figure), flush=True)


if __name__ == "__main__":
    main()
