"""`python -m benchmarks [JOB...]` compares each job with another tool, and prints the figures."""

import argparse
import importlib
import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import Bench, Figure

#: These take hours, so they run only when they are named.
ON_REQUEST = ("national",)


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
    parser.add_argument(
        "--sizes",
        type=lambda text: [int(size) for size in text.split(",")],
        default=Bench.sizes,
        metavar="N,N",
        help="the numbers of captures for `national` (20000,200000,2000000)",
    )
    parser.add_argument(
        "--cluster",
        action="store_true",
        help="run `national` on S3, PostgreSQL, OpenSearch and Dask",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="keep the input of `searching` here, and use it again if it is there",
    )
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs()):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    # The keys are for the S3 server that `--cluster` starts on the loopback.
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="bench",
        AWS_SECRET_ACCESS_KEY="bench-secret",
        AWS_DEFAULT_REGION="us-east-1",
        no_proxy="127.0.0.1",
    )
    print("| Measure | Result | Aim | From |\n|---|---|---|---|")
    for job in options.jobs or [job for job in jobs() if job not in ON_REQUEST]:
        folder = Path(tempfile.mkdtemp(prefix=f"archiver-bench-{job}-"))
        bench = Bench(
            folder, options.repeats, options.scale, options.sizes, options.cluster, options.keep
        )
        try:
            for figure in importlib.import_module(f"benchmarks.{job}").run(bench):
                print(line(figure), flush=True)
        except BaseException as error:
            error.add_note(f"The files of {job} are left in {folder}.")
            raise
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
