"""Times besag beside its peers, and rewrites each area's section of docs/performance.md.

An area is a module in areas/ with a TITLE, and a function measure(bench) that yields blocks of
Markdown. `bench` is a harness.Bench.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import page
from harness import Bench

HERE = Path(__file__).resolve().parent
AREAS = sorted(path.stem for path in (HERE / "areas").glob("[!_]*.py"))


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}; or all")
    parser.add_argument("--data", type=Path, help="a data folder; otherwise what packages ship")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="CMake's folder")
    parser.add_argument(
        "--page", type=Path, default=HERE.parent / "docs/performance.md", help="what to rewrite"
    )
    given = parser.parse_args()
    for area in set(given.areas) - set(AREAS):
        parser.error(f"there is no area {area!r}; choose from {', '.join(AREAS)}")
    if given.data and not given.data.is_dir():
        parser.error(f"{given.data} is not a folder")
    if not given.page.is_file():
        parser.error(f"{given.page} is not a file")
    if not (given.build / "bench/launch").is_file():
        parser.error(f"{given.build} has no timing programs; build the target besag_bench")
    return given


def main():
    given = arguments()
    for name in given.areas or AREAS:
        area = importlib.import_module(f"areas.{name}")
        blocks = [f"## {area.TITLE}", f"`make bench ONLY={name}` on {page.hardware()}."]
        print(*blocks, sep="\n\n", end="\n\n", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            for block in area.measure(Bench(given.build.resolve(), given.data, Path(scratch))):
                print(block, end="\n\n", flush=True)
                blocks.append(block)
        if len(blocks) > 2:  # an area that cannot run here keeps its section
            page.rewrite(given.page, name, blocks)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"run.py: {error}")
