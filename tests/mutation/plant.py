"""Plants the faults of faults.tsv in a copy of the engine, one at a time, for the tests to catch.

Without --full it plants nothing. It fails if an edit to the engine has left any row behind.
"""

import argparse
import csv
import filecmp
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
COPY = ROOT / ".build/mutation/source"
BUILD = ROOT / ".build/mutation/build"
JOBS = str(len(os.sched_getaffinity(0)))


@dataclass(frozen=True)
class Row:
    area: str
    fault: str
    file: str  # in quota/
    right: str  # occurs once in the file; a space stands for any white space
    wrong: str

    def places(self, source: str) -> list[re.Match[str]]:
        return list(re.finditer(r"\s+".join(map(re.escape, self.right.split())), source))

    def planted_in(self, source: str) -> str:
        (place,) = self.places(source)
        return source[: place.start()] + self.wrong + source[place.end() :]


def read_rows() -> list[Row]:
    with (HERE / "faults.tsv").open(encoding="utf-8") as table:
        return [Row(**row) for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)]


def applies(row: Row) -> bool:
    path = ROOT / "quota" / row.file
    count = len(row.places(path.read_text("utf-8"))) if path.exists() else 0
    if count != 1:
        print(f"{row.fault}: quota/{row.file} has `{row.right}` {count} times, not once")
    return count == 1


def copy_sources() -> None:
    """Touches only what differs, so that a later run builds little."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    wanted = {COPY / name: ROOT / name for name in names if (ROOT / name).is_file()}
    for copy in list(COPY.rglob("*")):
        if copy.is_file() and copy not in wanted:
            copy.unlink()
    for copy, source in wanted.items():
        if not copy.exists() or not filecmp.cmp(source, copy, shallow=False):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", check=False
    )


def must_run(*command: str | Path) -> None:
    result = run(*command)
    if result.returncode != 0:
        sys.exit(result.stdout)


def failing_test(pattern: str, targets: list[str]) -> str | None:
    must_run("ninja", "-C", BUILD, "-j", JOBS, *targets)
    options = ["--parallel", JOBS, "--stop-on-failure", "--no-tests=error"]
    result = run("ctest", "--test-dir", BUILD, "-R", pattern, *options)
    if result.returncode == 0:
        return None
    failed = re.search(r"tests FAILED:\s+\d+ - (\S+)", result.stdout)
    if failed is None:
        sys.exit(result.stdout)
    return failed[1]


def failing_unit(names: list[str]) -> str | None:
    targets = ["unit_" + name.replace("/", "_") for name in names]
    return failing_test(f"^unit/({'|'.join(names)})$", targets)


def catcher() -> str | None:
    """A test that fails. These tests are on the manual clock, so none fails by chance."""
    units = COPY / "tests/unit"
    found = (str(path.relative_to(units)) for path in units.glob("quota/**/*_test.c"))
    slow = {"quota/engine/property", "quota/counting/top"}
    return (
        failing_unit(sorted({name.removesuffix("_test.c") for name in found} - slow))
        or failing_unit(["quota/engine/property"])
        or failing_unit(["storage/usage/use", "storage/redis/lease_simulation"])
        or failing_test("^scenarios/", ["scenario_runner"])
    )


def is_caught(row: Row) -> bool:
    path = COPY / "quota" / row.file
    source = path.read_text("utf-8")
    path.write_text(row.planted_in(source), "utf-8")
    try:
        test = catcher()
    finally:
        path.write_text(source, "utf-8")
    print(f"{row.area:11}{row.fault:56}{test or 'SURVIVED'}", flush=True)
    return test is not None


def plant(rows: list[Row]) -> bool:
    copy_sources()
    must_run("cmake", "-S", COPY, "-B", BUILD, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None")
    if test := catcher():
        sys.exit(f"{test} fails with no fault planted.")
    caught = sum(is_caught(row) for row in rows)
    print(f"The tests caught {caught} of {len(rows)} faults.")
    return caught == len(rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/mutation/run", description=__doc__)
    parser.add_argument("--full", action="store_true", help="plant each fault and run the tests")
    parser.add_argument("words", nargs="*", help="only rows whose area or fault has one of these")
    options = parser.parse_args()

    rows = read_rows()
    if options.words:
        if not options.full:
            parser.error("words choose the faults for --full")
        rows = [row for row in rows if any(w in f"{row.area} {row.fault}" for w in options.words)]
        if not rows:
            parser.error("no row of faults.tsv has those words")

    current = [row for row in rows if applies(row)]
    print(f"{len(current)} of {len(rows)} faults apply.", flush=True)
    if len(current) == len(rows):
        return 0 if not options.full or plant(rows) else 1
    print("Bring those rows of tests/mutation/faults.tsv up to date with the code.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
