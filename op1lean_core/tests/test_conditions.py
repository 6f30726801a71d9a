import codecs

import pytest

from op1lean_core import paths
from op1lean_core.conditions import bundled_conditions, read_conditions


def test_a_file_as_notepad_saves_it_reads_the_same(tmp_path):
    text = (paths.FIXTURES / "conditions.toml").read_text(encoding="utf-8")
    (tmp_path / "c.toml").write_bytes(codecs.BOM_UTF8 + text.rstrip().replace("\n", "\r\n").encode())
    assert read_conditions(tmp_path / "c.toml") == bundled_conditions()


def test_the_order_of_roles_and_a_whole_number_make_no_other_recipe(tmp_path):
    (tmp_path / "c.toml").write_text('[control]\nanchor_weight = 0\nkeyed = ["answer", "op2", "op1"]')
    assert read_conditions(tmp_path / "c.toml")["control"].condition == bundled_conditions()["control"].condition


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a]\nspann = []", "spann: unknown key"),
        ('[a]\nspan = ["op3"]', "(got 'op3')"),
        ("[a]\nspan = []", "span: is empty"),
        ("[a]\ntau = 0", "tau: Input should be greater than 0"),
        ("[a]\ntau = inf", "tau: Input should be a finite number"),
        ('[a]\nskip_cut = "no"', "skip_cut: Input should be a valid boolean"),
        ('[a]\nreadout = "tied"\nclean_readout = true', "clean_readout needs"),
        ('["../a"]', "must be safe as a file name"),
        ('["<b>"]', "must be safe as a file name"),
        ("[a]\n[A]", "share a condition name"),
        ("tau = 0.2", "each condition is a table"),
        ("[lambda-0.2]\nanchor_weight = 0.2", 'in quotes: ["lambda-0.2"]'),
        ("[a", "can't be read as UTF-8 TOML"),
        ("", "lists no condition"),
    ],
)
def test_a_faulty_file_is_refused_before_any_training(cli, tmp_path, text, cause):
    (tmp_path / "c.toml").write_text(text)
    status, output = cli("train", "--store", tmp_path / "runs", "--conditions", tmp_path / "c.toml")
    assert (status, output.count("\n")) == (2, 1)
    assert cause in output
    assert not (tmp_path / "runs").exists()
