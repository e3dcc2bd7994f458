"""The UAI formats, as the competitions define them and as people save them."""

import re

import besag
import cliques
import numpy as np
import pytest
from besag import Model, marginals

TEXT = """MARKOV
4
2 3 1 2
4
2 1 0
0
2 0 1
1 2

6 1 2 3 4 5 6
1 2.5
6
 1 0 6.8e-005
 1 1 1
1 1
"""
POTENTIALS = 2.5 * np.array([[1, 3, 5], [2, 4, 6]]) * [[1, 0, 6.8e-5], [1, 1, 1]]


@pytest.fixture
def save(tmp_path):
    def write(text, name="model.uai"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def potentials(model):
    return np.exp([[-model.energy([a, b, 0, 1]) for b in range(3)] for a in range(2)])


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("MARKOV", "bayes").replace(" ", "\t").rstrip(),
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n") + "\x1a",
        TEXT.replace("\n", " # a remark\r"),
        "Markov model of the weather, 2 days\n" + TEXT.replace("\n", " ").replace("2.5", "+25.E-1"),
    ],
)
def test_layouts_give_the_same_model(save, text):
    assert np.allclose(potentials(Model.read(save(text))), POTENTIALS, rtol=1e-14, atol=0)


def test_a_variable_twice_in_a_scope_means_the_diagonal(save):
    model = Model.read(save("MARKOV 2 2 3 1 3 0 1 0 12 " + " ".join(map(str, range(1, 13)))))
    [(scope, costs)] = model.factors()
    assert scope == (0, 1)
    assert np.allclose(np.exp(-costs), [[1, 3, 5], [8, 10, 12]])


def test_an_lg_file_holds_natural_logarithms(save):
    model = Model.read(save("MARKOV 1 3 1 1 0 3 -1.5 2000 -inf", "model.LG"))
    assert [model.energy([label]) for label in range(3)] == [1.5, -2000, np.inf]


@pytest.mark.parametrize(
    "text",
    ["2 1 2 3 0", "1\n2 1 2 3 0", "1 2\r\n3 0\r\n1 2", "2\n1,2\n3,0\n", "seen today\n2 1 2 3 0"],
)
def test_evidence_with_and_without_a_sample_count(save, text):
    result = marginals(Model.read(save(TEXT), evidence=save(text, "evidence")))
    assert np.isclose(result.log_z, np.log(POTENTIALS[:, 2].sum()))
    assert result.probabilities[3, 0] == 1


@pytest.mark.parametrize("text", ["0", "1 0", "", "\n"])
def test_no_evidence(save, text):
    result = marginals(Model.read(save(TEXT), evidence=save(text, "evidence")))
    assert np.isclose(result.log_z, np.log(2 * POTENTIALS.sum()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MARKOV", "MRF", "line 2: a UAI model begins with MARKOV or BAYES"),
        ("2 3 1 2", "2 0 1 2", "line 3: a variable's number of labels is 0"),
        ("2 1 0", "2 1 4", "line 5: a variable is 4, but must be a whole number from 0 to 3"),
        (
            "6 1 2 3",
            "5 1 2 3",
            "line 10: the table of factor 0 has 5 entries, but its scope needs 6",
        ),
        ("2.5", "2,5", 'line 11: a table\'s entry is "2,5", which is not a number; put spaces'),
        ("2.5", "-2.5", "line 11: the potential -2.5 is negative"),
        ("2.5", "inf", "line 11: the potential inf is infinite"),
        ("2.5", "nan", 'line 11: a table\'s entry is "nan"'),
        ("\n1 1\n", "\n", "line 14: the text ends where the size of a table should be"),
        ("\n1 1\n", "\n1 1\n7", 'line 16: "7" follows the last table'),
        (
            "\n4\n2 3",
            "\n999999999\n2 3",
            "line 2: the number of variables is 999999999, but the text ends",
        ),
    ],
)
def test_a_fault_gets_its_line_and_cause(save, old, new, message):
    with pytest.raises(ValueError, match=re.escape("model.uai: " + message)):
        Model.read(save(TEXT.replace(old, new, 1)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n0 2", "line 2: its label is 2"),
        ("1 4 0", "observed variable is 4"),
        ("2 1 0 0 1 0 1 0", "several samples"),
        ("2 0 1", "text ends"),
        ("words", "has none"),
    ],
)
def test_bad_evidence(save, text, message):
    with pytest.raises(ValueError, match=f"evidence: .*{message}"):
        Model.read(save(TEXT), evidence=save(text, "evidence"))


@pytest.mark.parametrize("name", ["model.uai", "model.LG"])
@pytest.mark.parametrize("strength", [1e-3, 1, 700, 1e6, 1e200])
def test_writing_then_reading_keeps_the_costs(tmp_path, name, strength):
    problem = cliques.loopy(np.random.default_rng(0), strength=strength, zeros=0.05)
    problem.model.write(tmp_path / name)
    factors = Model.read(tmp_path / name).factors()
    for (scope, costs), (true_scope, true_costs) in zip(factors, problem.factors, strict=True):
        assert scope == true_scope
        assert np.allclose(costs, true_costs, rtol=1e-14, atol=1e-15)


def test_a_grid_with_evidence_is_written_whole(tmp_path):
    rng = np.random.default_rng(1)
    model = Model.grid(
        2000 + rng.random((3, 4, 3)), rng.random((3, 3)), {(0, 1): 2, (-1, 1): rng.random((2, 3))}
    ).given({(1, 1): 2})
    model.write(tmp_path / "grid.uai")
    before, after = marginals(model), marginals(Model.read(tmp_path / "grid.uai"))
    assert np.allclose(after.probabilities, before.probabilities.reshape(12, 3), rtol=0, atol=1e-11)
    assert np.isclose(after.log_z, before.log_z, rtol=1e-14)


def test_results_and_evidence_are_written_and_read(save, tmp_path):
    besag.write_evidence(tmp_path / "evidence", {1: 2, 3: 0})
    assert (tmp_path / "evidence").read_text() == "2 1 2 3 0\n"
    model = Model.read(save(TEXT), evidence=tmp_path / "evidence")
    result = marginals(model)
    result.write(tmp_path / "a.PR")
    result.write(tmp_path / "a.MAR")
    besag.minimize(model).write(tmp_path / "a.MAP")
    assert np.isclose(
        float((tmp_path / "a.PR").read_text().split()[1]), np.log10(POTENTIALS[:, 2].sum())
    )
    assert (tmp_path / "a.MAP").read_text() == "MAP\n4 1 2 0 0\n"
    assert (tmp_path / "a.MAR").read_text().endswith(" 3 0 0 1 1 1 2 1 0\n")
    assert np.isclose(besag.read_result(tmp_path / "a.PR"), result.log_z)
    assert np.array_equal(besag.read_result(tmp_path / "a.MAR"), result.probabilities)
    assert besag.read_result(save("MPE\n1\n2 0 0\n-BEGIN-\n1\n2 1 5\n", "old.MPE")).tolist() == [
        1,
        5,
    ]
    assert besag.read_result(save("MAR\n1\n2 1 1 2 .25 .75", "old.MAR")).tolist() == [
        [1, 0],
        [0.25, 0.75],
    ]
