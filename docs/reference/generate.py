"""Writes the references beside this file, from the headers, the docstrings and the command."""

import inspect
import os
import re
import subprocess
import textwrap
from pathlib import Path

import besag
import besag.dask
from besag._tables import Struct, Table

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("BESAG") or ROOT / "build/besag").absolute()


def escaped(text):
    """Markdown that shows `text` as it is, but for the spans in backticks."""
    return re.sub(r"(`[^`]*`)|[*<|\\]|\](?=\()", lambda found: found[1] or "\\" + found[0], text)


def fenced(language, code):
    return f"```{language}\n{code.strip()}\n```"


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def page(title, introduction, sections):
    """`sections` maps each heading to its paragraphs."""
    parts = [
        "<!-- Written by `make docs`. Edit the sources, not this page. -->",
        f"# {title}",
        introduction,
        " ·\n".join(f"[{name}](#{anchor(name)})" for name in sections),
    ]
    for name, paragraphs in sections.items():
        parts += f"## {name}", *paragraphs
    return "\n\n".join(parts) + "\n"


def c_fields(name):
    table, is_report = Table.named(name), name.endswith("report")
    defaults = Struct(table).read()
    rows = [["Field", "Meaning", "Default"], ["---"] * 3]
    for field in table.fields.values():
        default = defaults.get(field.name)
        shown = f"{default:g}" if isinstance(default, float) else str(default).lower()
        rows.append([f"`{field.name}`", escaped(field.help), "" if default is None else shown])
    return "\n".join(f"| {' | '.join(row[:2] if is_report else row)} |" for row in rows)


def c_header(path):
    text = re.sub(
        r"^#(ifndef|include|define \w+_H$).*\n|#endif\n\Z", "", path.read_text(), flags=re.M
    )
    text = re.sub(r"\n{3,}", "\n\n", text)
    yield fenced("c", text)
    for name in re.findall(r"\*besag_(\w+)_table\(void\)", text):
        yield from (f"### besag_{name}", c_fields(name))


def c_reference():
    headers = sorted(path for path in ROOT.glob("include/besag/*.h") if path.name != "besag.h")
    return page(
        "C reference",
        "`<besag/besag.h>` includes every header below, and [deblur.c](../../examples/deblur.c) is "
        "a whole program.\nAn option with no default is automatic or absent: NaN, NULL or empty.",
        {path.name: list(c_header(path)) for path in headers},
    )


def docstring(thing):
    """Turns the sections of a docstring, such as "Args:", into lists."""
    for paragraph in (inspect.getdoc(thing) or "").split("\n\n"):
        title, _, body = textwrap.dedent(paragraph).partition("\n")
        if not (title.endswith(":") and body.startswith(" ")):
            indented = paragraph.startswith(" ")
            yield fenced("text", textwrap.dedent(paragraph)) if indented else escaped(paragraph)
        elif title in ("Args:", "Keyword Args:", "Attributes:", "Raises:"):
            entries = re.sub(r"\n +", " ", textwrap.dedent(body)).splitlines()
            items = (re.sub(r"^(.+?): ", r"`\1`: ", entry) for entry in entries)
            yield from (f"**{title}**", "\n".join(f"- {escaped(item)}" for item in items))
        else:
            yield f"**{title}** {escaped(' '.join(body.split()))}"


def signature(name, function):
    """Without the annotations, whose text differs between versions of Python and NumPy."""
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    call = f"{name}{inspect.Signature(bare)}"
    return fenced("py", textwrap.fill(call, 100, subsequent_indent="    "))


def python_entry(name, thing):
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield signature(name, thing)
    yield from filter(None, docstring(thing))
    if inspect.isclass(thing):
        if inspect.isfunction(made := thing.__init__) and made.__doc__:
            yield from (signature(name, made), *docstring(made))
        for key in vars(thing):
            member = getattr(thing, key, None)
            is_method = inspect.isroutine(member) or isinstance(member, property)
            if key[0] != "_" and is_method and member.__doc__:
                yield from (f"### {name}.{key}", *python_entry(f"{name}.{key}", member))


def public(module):
    """Functions and classes by their names. Options appear with the functions that take them."""
    for key, thing in sorted(vars(module).items(), key=lambda item: item[0].lower()):
        exported = key in besag.__all__ if module is besag else inspect.getmodule(thing) is module
        if key[0] == "_" or not exported or key.endswith("Options"):
            continue
        if inspect.isfunction(thing) or inspect.isclass(thing):
            yield f"{module.__name__}.{key}".removeprefix("besag."), thing


def python_reference():
    modules = besag, besag.dask, besag.plot, besag.textbook
    things = dict(item for module in modules for item in public(module))
    sections = {
        f"class {name}" if inspect.isclass(thing) else name: list(python_entry(name, thing))
        for name, thing in things.items()
    }
    common = re.search(r"- `threads=.*", sections["deblur"][-1], re.S)[0]
    return page(
        "Python reference",
        "Every name is in the package `besag`. A bad argument raises `ValueError`, and input past "
        "a limit\nor the memory `MemoryError`. A function with `**options` also takes these, and "
        f"None stands for\nany option's default:\n\n{common}",
        {
            name: [text.removesuffix(f"\n{common}") for text in texts]
            for name, texts in sections.items()
        },
    )


def help_of(*words):
    return subprocess.check_output([PROGRAM, *words, "--help"], text=True)


def command_reference():
    overview = help_of()
    listed = overview.split("Commands:\n")[1].split("\n\n")[0]
    helps = {
        name: help_of(*name.split()) for name in re.findall(r"^  (\S+(?: \S+)?)  ", listed, re.M)
    }
    common = re.search(r"Options of every command:\n.*?\n\n", helps["deblur"], re.S)[0]
    return page(
        "Command reference",
        "[The command](../command.md) describes files, formats and exit statuses.\n\n"
        + fenced("text", common),
        {name: [fenced("text", text.replace(common, ""))] for name, text in helps.items()},
    )


PAGES = {"c.md": c_reference, "python.md": python_reference, "command.md": command_reference}

if __name__ == "__main__":
    for name, write in PAGES.items():
        Path(__file__).with_name(name).write_text(write(), encoding="utf-8")
