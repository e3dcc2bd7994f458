"""Runs every linter on every file that git does not ignore, and reports all that they find."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import layers

TOOLS = Path(sys.executable).parent
TIDY = [
    "clang-tidy",
    "--quiet",
    "-p=build/tidy",
    f"--extra-arg=-I{Path.cwd() / 'cli'}",  # for sources that the default build leaves out
    # The analyser's deep mode takes ten times as long.
    *(f"--extra-arg={word}" for word in ("-Xclang", "-analyzer-config", "-Xclang", "mode=shallow")),
]


def project_files():
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, text=True).split("\0")
    return [path for path in map(Path, names) if path.is_file()]


def keep_one_variant():
    """clang-tidy would check a kernel once for each instruction set and element type."""
    first = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        first.setdefault(entry["file"], entry)
    Path("build/tidy").mkdir(exist_ok=True)
    Path("build/tidy/compile_commands.json").write_text(json.dumps(list(first.values())))


def complaints(command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode == 0:
        return []
    return [re.sub(r"\d+ warnings? generated\.\n", "", done.stdout) or f"{command[0]} failed"]


def main():
    files = project_files()
    c_files = [path for path in files if path.suffix in {".c", ".h", ".cu", ".cuh"}]
    keep_one_variant()
    commands = [
        [TOOLS / "mypy", "--strict", "python"],
        [TOOLS / "ruff", "check", "."],
        [TOOLS / "ruff", "format", "--check", "."],
        ["clang-format", "--dry-run", "--Werror", *c_files],
        *([*TIDY, path] for path in c_files if path.suffix == ".c"),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        found = [text for texts in pool.map(complaints, commands) for text in texts]
    found += layers.violations(c_files)
    print("\n".join(found) or f"{len(files)} files pass the linters")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
