"""Figures as Markdown, and the marked sections of docs/performance.md."""

import os
import platform
import re
import textwrap
from importlib import metadata
from pathlib import Path


def _rounded(value):
    return f"{float(f'{value:.3g}'):,g}"


def duration(seconds):
    return f"{_rounded(seconds)} s" if seconds >= 1 else f"{_rounded(1000 * seconds)} ms"


def size(count):
    return f"{_rounded(count / 2**20)} MiB"


def ratio(value):
    return f"{value:.2f}" if value < 10 else f"{value:,.0f}"


def paragraph(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def table(header, rows):
    """Short rows are filled with empty cells."""

    def line(cells):
        cells = [str(cell).replace("|", r"\|") for cell in cells]
        return f"| {' | '.join(cells + [''] * (len(header) - len(cells)))} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def row(label, measured, cells):
    """The label and cells(measured), or the label and why there is no figure."""
    return [
        label,
        *([f"Not measured: {measured.missing}"] if measured.missing else cells(measured)),
    ]


def versions(*packages):
    def version(package):
        try:
            return f"{package} {metadata.version(package)}"
        except metadata.PackageNotFoundError:
            return f"no {package}"

    return ", ".join(map(version, packages))


def hardware():
    about = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.+)", about, re.M)
    vectors = "AVX-512" if " avx512f" in about else "AVX2" if " avx2" in about else None
    cap = os.environ.get("BESAG_CPU")
    parts = (
        model[1] if model else platform.machine(),
        vectors,
        cap and f"`BESAG_CPU={cap}`",
        f"{len(os.sched_getaffinity(0))} {'virtual ' * (' hypervisor' in about)}cores",
    )
    return ", ".join(filter(None, parts))


def rewrite(path, area, blocks):
    """Replaces the area's section, or adds it at the end. The rest stays as it is."""
    begin, end = f"<!-- begin {area} -->", f"<!-- end {area} -->"
    before, found, rest = path.read_text(encoding="utf-8").partition(begin)
    _, closed, after = rest.partition(end)
    if found and not closed:
        raise ValueError(f"{path} has {begin} but no {end}")
    section = "\n\n".join([begin, *blocks, end])
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(before + (section + after if found else f"\n{section}\n"), encoding="utf-8")
    draft.replace(path)
