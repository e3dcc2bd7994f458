"""besag maxflow, and DIMACS files as people save them."""

import json
from pathlib import Path

import pytest

ARCS = [(1, 2, 10), (1, 3, 5), (2, 3, 15), (2, 4, 4), (3, 4, 7)]
TEXT = "c Four nodes\np max 4 5\nn 1 s\nn 4 t\n" + "".join(f"a {u} {v} {c}\n" for u, v, c in ARCS)


def saved(text):
    Path("network.max").write_bytes(text.encode() if isinstance(text, str) else text)
    return "network.max"


def test_the_value_the_flows_and_the_cut(besag):
    assert besag("maxflow", saved(TEXT), "-o", "flows.sol", "--cut", "cut.txt").stdout == "11\n"
    assert Path("cut.txt").read_text() == "1\n2\n3\n"
    value, *lines = (line.split() for line in Path("flows.sol").read_text().splitlines())
    assert value == ["s", "11"]
    balance = [0] * 5
    for (tail, head, capacity), (kind, *numbers) in zip(ARCS, lines, strict=True):
        *ends, flow = map(int, numbers)
        assert (kind, ends) == ("f", [tail, head])
        assert 0 <= flow <= capacity
        balance[tail] -= flow
        balance[head] += flow
    assert balance == [0, -11, 0, 0, 11]


def test_standard_input_and_json(besag):
    assert json.loads(besag("maxflow", "-", "--json", input=TEXT).stdout)["value"] == 11


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "  \n\n"),
        TEXT.replace("\n", " # a note\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", ";"),
        TEXT.replace(" ", ", "),
        TEXT.upper(),
        TEXT.strip(),
        TEXT + "\x1a",
        "\ufeff" + TEXT.partition("\n")[2],
        "A small network\n\n" + TEXT,
        TEXT.replace("n 4 t\n", "") + "n 4 t\n",
        TEXT.replace(" 7\n", " 7.0\n").replace(" 4 4\n", " 4 +0.4E+1\n"),
        TEXT.replace("p max 4", "p max 1000000000"),
        TEXT.replace(" 10\n", " inf\n").replace(" 15\n", " 9223372036854775807\n"),
    ],
)
def test_files_as_people_save_them(besag, text):
    assert besag("maxflow", saved(text)).stdout == "11\n"


@pytest.mark.parametrize(
    ("capacity", "value"), [("0.1", "4.1"), ("9007199254740000", "15"), ("0", "4")]
)
def test_real_and_huge_capacities(besag, capacity, value):
    assert besag("maxflow", saved(TEXT.replace(" 7\n", f" {capacity}\n"))).stdout == value + "\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (TEXT.replace("max", "min"), 'line 2: the problem is "min"'),
        (TEXT.replace("p max 4 5\n", ""), 'line 2: the line "p max'),
        (TEXT + "p max 4 5\n", "line 10: this is a second problem line"),
        (TEXT.replace("4 5\n", "4 500000000\n"), "ends after 5 of its 500000000 arcs"),
        (TEXT + "a 1 4 1\n", "line 10: the problem line declares only 5"),
        (TEXT.replace("a 3 4", "a 3 5"), 'line 9: the node is "5", but must be from 1 to 4'),
        (TEXT.replace("a 1 2", "a 0 2"), 'line 5: the node is "0"'),
        (TEXT.replace(" 7\n", " -7\n"), 'line 9: the capacity is "-7"'),
        (TEXT.replace(" 7\n", " nan\n"), 'line 9: the capacity is "nan"'),
        (TEXT.replace(" 7\n", " 7e\n"), 'line 9: the capacity is "7e"'),
        (TEXT.replace(" 7\n", " 7,5\n"), "line 9: there are too many fields"),
        (TEXT.replace(" 7\n", "\n"), "line 9: there are too few fields"),
        (TEXT.replace("n 4 t\n", ""), 'no line "n NODE t"'),
        (TEXT.replace("n 4 t", "n 1 t"), "line 4: the source and the sink are the same"),
        (TEXT.replace("n 4 t", "n 4 s"), "line 4: this is a second source"),
        (TEXT.replace("a 3 4", "x 3 4"), 'line 9: "x" is not'),
    ],
)
def test_bad_files_name_their_line_and_cause(besag, text, cause):
    message = besag.refusal("maxflow", saved(text), "-o", "flows.sol")
    assert "network.max" in message
    assert cause in message
