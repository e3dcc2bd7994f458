"""The study's script, as a user runs it, and its readers."""

import base64
import io
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import besag
import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "examples"))
from study import checks, experiments, files  # noqa: E402

KERNEL = np.array([[0, 1, 0.5], [2, 4.5, 0], [1, 0, 1]]) / 10
MARKUP = "<i onload=x>&amp;.png"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.attributes, self.words, self.rows = [], "", {}
        self.feed(text)
        for row in re.findall("<tr><td>(.*)</td></tr>", text):
            name, *self.rows[name] = row.split("</td><td>")

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes

    def handle_data(self, data):
        self.words += data


@pytest.fixture
def folder(tmp_path):
    scene = np.full((48, 64), 40, np.uint8)
    scene[:, 30:] = 220
    Image.fromarray(scene).save(tmp_path / MARKUP)
    np.savetxt(tmp_path / "blur.txt", KERNEL)
    (tmp_path / "study.html").write_text("old")
    return tmp_path


def run(folder, *words):
    script = ROOT / "examples/qggmrf_study.py"
    paths = [word if word == "-o" else folder / word for word in words]
    return subprocess.run([sys.executable, script, *paths], capture_output=True, text=True)


def test_the_page_holds_the_whole_study(folder):
    done = run(folder, MARKUP, "blur.txt", "-o", "study.html")
    assert done.returncode == 0, done.stderr
    assert len(list(folder.iterdir())) == 3
    page = Page((folder / "study.html").read_text(encoding="utf-8"))
    assert page.words.count(MARKUP) == 2
    assert not {"onload", "href"} & {name for name, _ in page.attributes}
    assert "fell at all 20 outer iterations" in page.words
    assert re.search("edge at column (29|30)", page.words)

    sources = [value.split(";base64,") for name, value in page.attributes if name == "src"]
    kinds = [kind for kind, _ in sources]
    assert sorted(kinds) == ["data:image/png"] * 16 + ["data:image/svg+xml"] * 5
    first = Image.open(io.BytesIO(base64.b64decode(sources[kinds.index("data:image/png")][1])))
    truth = np.array(Image.open(folder / MARKUP))
    assert np.array_equal(first, truth)

    assert [row[-1] for row in page.rows.values()][:3] == ["yes"] * 3
    assert [page.rows[f"R{n}"][1] for n in range(1, 11)] == ["200"] * 10
    common = {"noise": 0.02, "boundary": "circular"}
    y = besag.blur(truth / 255, KERNEL, **common)
    x, report = besag.deblur(
        y, KERNEL, sigma_x=0.04, p=1.2, T=0.1, solver="mm", return_report=True, **common
    )
    rmse = np.sqrt(np.mean((x - truth / 255) ** 2))
    assert page.rows["R3"][2:4] == [f"{report.energies[-1]:,.1f}", f"{rmse:.4f}"]


def test_the_checks_notice_a_fault(monkeypatch):
    textbook, y = checks.textbook, np.random.default_rng(0).random((16, 20))
    weights, gradient = textbook.surrogate_weights, textbook.surrogate_gradient
    monkeypatch.setattr(textbook, "surrogate_weights", lambda *a, **k: weights(*a, **k) / 2)
    monkeypatch.setattr(
        textbook, "surrogate_gradient", lambda x, w, *a, **k: gradient(x, w / 2, *a, **k)
    )
    monkeypatch.setattr(checks, "TRIALS", 20)
    monkeypatch.setattr(checks, "PAIRS", checks.PAIRS[:2])
    assert checks.gradient_error(KERNEL)[0] > 1
    assert checks.smallest_slack(KERNEL) < 0
    assert checks.gaussian_distance(y, KERNEL) > 0.01


def test_the_manuals_loop_is_the_solver():
    manual = (ROOT / "docs/majorization.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search("```python\n(.*?)```", manual, re.S)[1], names)
    solved = besag.deblur(
        names["y"], names["kernel"], boundary="circular", solver="mm", **names["model"]
    )
    np.testing.assert_allclose(names["x"], solved, atol=1e-10)


def test_the_defaults_need_no_files():
    truth, _ = files.picture(None)
    assert files.kernel(None, truth.shape)[0].sum() == pytest.approx(1)
    assert truth[experiments.strongest_edge(truth)[1]].shape == (128, 128)


def test_a_large_deep_picture_is_cut_and_scaled(tmp_path):
    Image.fromarray(np.tile(np.arange(1000, dtype=np.uint16), (40, 1))).save(tmp_path / "a.png")
    truth, name = files.picture(tmp_path / "a.png")
    np.testing.assert_allclose(truth, np.tile(np.arange(116, 884) / 999, (40, 1)))
    assert name == "the middle of a.png"


@pytest.mark.parametrize(
    "text",
    [
        "0 1 .5\n2 4.5 0\n1 0 1",
        "\ufeffMy blur\r\n\r\n0, 1, 0.5\r\n2, 4.5, 0\r\n,,\r\n1, 0, 1 # last\r\n",
        "0;1;0,5;\n2;4,5;0;\n1;0;1;\n",
        "0\t1\t0,5\n2\t4,5\t0\n1\t0\t1\n",
        '"0","1","0,5"\n"2","4,5","0"\n"1","0","1"\n',
    ],
)
def test_kernels_as_people_save_them(tmp_path, text):
    (tmp_path / "k.csv").write_bytes(text.encode())
    np.testing.assert_allclose(files.kernel(tmp_path / "k.csv", (9, 9))[0], KERNEL)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("k.txt", "", "no row of numbers"),
        ("k.txt", "1 2\n3", "line 2 has 1 numbers"),
        ("k.txt", "1 x\n3 4", "line 1 holds something"),
        ("k.txt", "n/a,2,1\n3,4,5", "line 1 holds something"),
        ("k.txt", "#DIV/0!,2,1\n3,4,5", "line 1 holds something"),
        ("k.txt", ",5,1\n3,4,1", "line 1 holds something"),
        ("k.txt", "0,1,2\n5,5,5", "numbered"),
        ("k.txt", "1 -1", "sums to zero"),
        ("k.txt", "1 nan", "NaN"),
        ("k.txt", "1 " * 10, "within the picture's 9x9"),
        ("k.npy", "1 2", "magic string"),
        ("k.png", "1 2", "not a picture"),
    ],
)
def test_bad_kernels_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(files.BadFile, match=f"{name}: .*{cause}"):
        files.kernel(tmp_path / name, (9, 9))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["no\nsuch.png", "-o", "study.html"], "no?such.png: No such file"),
        ([MARKUP, "blur.txt", "-o", "absent/study.html"], "absent/study.html: No such file"),
        ([MARKUP, "blur.txt", "-o", "blur.txt"], "cannot replace an input"),
    ],
)
def test_a_failure_is_one_line_and_loses_nothing(folder, words, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = run(folder, *words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_interruption_keeps_the_old_page(folder):
    with pytest.raises(KeyboardInterrupt), files.replacing(folder / "study.html", []) as draft:
        draft.write("half")
        raise KeyboardInterrupt
    assert (folder / "study.html").read_text() == "old"
    assert len(list(folder.iterdir())) == 3
