"""How a table is compared with its snapshot's text."""

import math

import pytest

from op1lean_core import InputError, Observation, Study
from op1lean_core.analysis.grids import TEXT, Grid
from op1lean_core.analysis.study import check_names
from op1lean_core.analysis.tables import Table
from op1lean_core.report.drift import changes
from op1lean_core.report.index import index, index_changes
from op1lean_core.report.text import markdown
from op1lean_core.studies.report.e6_colors import exposures

TABLE = Table("T", "Title", "A caption.", ("name",), {"x": 3, "note": TEXT}, list)


def grid(*rows):
    return Grid(TABLE.labels, TABLE.columns, list(rows))


def compare(old, new):
    return changes(TABLE, grid(*new), markdown(TABLE, grid(*old)))


@pytest.mark.parametrize("edge", [0.1235, -0.0005, 1e-4, 1234.5675])
@pytest.mark.parametrize("side", [-1e-8, 1e-8])
def test_a_value_on_a_rounding_edge_passes_on_either_side(edge, side):
    assert compare([{"name": "a", "x": edge + side}], [{"name": "a", "x": edge - side}]) == []


def test_noise_around_zero_passes_beside_a_real_value():
    old, new = ([{"name": "a", "x": 0.5}, {"name": "b", "x": noise}] for noise in (1e-8, -1e-8))
    assert compare(old, new) == []


def test_a_value_just_past_the_noise_fails():
    assert compare([{"name": "a", "x": 0.123}], [{"name": "a", "x": 0.12352}]) == [
        "a | x: old 0.123, new 0.124, change +0.001"
    ]


def test_the_smallest_exposure_fails_when_it_doubles(three):
    old = exposures.grid(three)
    rows = [row | {"min": 2 * row["min"]} if old.key(row) == ("non-red", "answer") else row for row in old.rows]
    assert changes(exposures, Grid(old.labels, old.columns, rows), markdown(exposures, old)) == [
        "non-red, answer | min: old 5.08, new 10.16, change +5.08"
    ]


def test_labels_are_text_even_where_they_look_like_numbers_or_markup():
    assert compare([{"name": "1.0", "x": 1}], [{"name": "1", "x": 1}]) == ["1.0 | removed", "1 | added"]
    row = {"name": "a|b\\", "x": 1, "note": "<b>*x*</b>\n_y_"}
    assert compare([row], [row]) == []
    assert r"\<b\>\*x\*\</b\> \_y\_" in markdown(TABLE, grid(row))


@pytest.mark.parametrize("labels", [["", "\n", " "], ["a b", "a  b", "a b "], ["\udc80", "\u2028", "x\x1cy"]])
def test_any_labels_that_are_recorded_then_pass(labels):
    rows = [{"name": label, "x": 0.5, "note": label} for label in labels]
    assert changes(TABLE, grid(*rows), markdown(TABLE, grid(*rows)).encode().decode()) == []


@pytest.mark.parametrize("small", [2e-4, 3e-9])
def test_a_small_table_is_never_recorded_as_zeros_and_fails_when_it_doubles(small):
    assert f" {small:.{1 - math.floor(math.log10(small))}f} |" in markdown(TABLE, grid({"name": "a", "x": small}))
    assert compare([{"name": "a", "x": small}], [{"name": "a", "x": 2 * small}])
    assert compare([{"name": "a", "x": small}], [{"name": "a", "x": 0.0}])
    assert compare([{"name": "a", "x": 0.0}], [{"name": "a", "x": small}])


def test_a_cell_that_comes_or_goes_fails():
    assert compare([{"name": "a"}], [{"name": "a", "x": 0.0}]) == ["a | x: old –, new 0.000"]
    assert compare([{"name": "a", "x": 0.0}], [{"name": "a"}]) == ["a | x: old 0.000, new –"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("caption", "legend"),
        ("0.500", "0.5"),
        ("0.500", "nan"),
        ("0.500", "0.501"),
        ("0.500 |", "0.500 | 1 |"),
        ("| name", "| label"),
        ("fine |", "fine | and more"),
        ("| b ", "| a    | 0.500 | fine |\n| b "),
        ("| b ", "<<<<<<< HEAD\n| b "),
    ],
)
def test_any_edit_of_a_snapshot_fails(old, new):
    rows = grid({"name": "a", "x": 0.5, "note": "fine"}, {"name": "b", "x": 1})
    text = markdown(TABLE, rows)
    assert old in text
    assert changes(TABLE, rows, text.replace(old, new))


@pytest.mark.parametrize("names", [["E3-="], ["E3-⏎"], ["a-b", "a_b"], ["a-b", "A-b"], ["ReadMe"]])
def test_names_that_could_share_a_file_are_refused(names):
    with pytest.raises(InputError):
        check_names("table", names)


def test_a_count_prints_whole_and_must_match_exactly():
    assert "| 1000000 |" in markdown(TABLE, grid({"name": "a", "x": 1_000_000}))
    assert compare([{"name": "a", "x": 1_000_000}], [{"name": "a", "x": 1_000_001}])


def test_where_the_columns_changed_the_shared_ones_are_still_compared():
    old = markdown(TABLE, Grid(("name",), {"gone": 1, "x": 3}, [{"name": "a", "gone": 1.0, "x": 0.5}]))
    assert changes(TABLE, grid({"name": "a", "x": 0.6}), old)[1:] == ["a | x: old 0.500, new 0.600, change +0.100"]


def study_that_finds(value):
    observation = Observation("Q", "Title", "Question?")
    table = observation.table("x", "X", "", ["name"], {"x": 3})(lambda store: [{"name": "a", "x": value}])
    observation.finding(lambda store: f"It is {table.value(store, 'a'):.2f}.")
    return Study("s", "S", "?", [observation])


@pytest.mark.parametrize(("new", "same"), [(0.125 + 1e-8, True), (0.1251, False)])
def test_a_findings_number_on_a_rounding_edge_passes_on_either_side(three, new, same):
    old = index(study_that_finds(0.125 - 1e-8), three)
    assert "It is 0.12." in old
    assert (index_changes(study_that_finds(new), three, old) == []) is same
