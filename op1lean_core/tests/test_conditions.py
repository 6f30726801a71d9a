import codecs

import pytest

from op1lean_core import condition, paths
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
        ('[a]\ncrops = "half"', "crops: Input should be 'all', 'whole'"),
        ("[a]\nanti = 2.5", "anti: must be two numbers"),
        ("[a]\nanti = [1, -1]", "anti: Input should be greater than or equal to 0"),
        ("[a]\nlate_bias = nan", "late_bias: Input should be a finite number"),
        ('[a]\norder = ["op1", "op", "op2", "answer", "=", "newline"]', "order: must list"),
        ('[a]\norder = ["op1", "op1", "op2", "=", "answer", "newline"]', "order: must list"),
        ("[a]\nfirst_seed = -1", "first_seed: Input should be greater than or equal to 0"),
        ('[a]\nconcept = "blue"', "concept: must be red or an op word"),
        ('[a]\nconcept = "mix"\nkeyed = ["op1"]', "keyed: has no effect"),
        ('[a]\nbase = "contaned"', "Did you mean contained"),
        ('[a]\nbase = "b"\n[b]\nbase = "a"', "goes round in a circle: a, b, a"),
        ("[a]\nruns = 1000000000", "runs: Input should be less than or equal to 10000"),
        ("[a]\nblocks = 13", "blocks: Input should be less than or equal to 12"),
        ("[a]\nblocks = 4.5", "blocks: Input should be a valid integer"),
        ("[a]\nlearning_rate = 0", "learning_rate: Input should be greater than 0"),
        ("[a]\nblocks = 2\nanchor_slices = [3]", "with 2 blocks the last slice is 2, not 3"),
        ("[a]\nanti_slices = [-1]", 'anti_slices: must be "all", or a list of slices'),
        ("[a]\nanti_slices = 1", 'anti_slices: must be "all", or a list of slices'),
        ('[a]\nterms = ["absolute"]', "terms: must give each term two ratios"),
        ("[a]\nterms = { absolute = 1 }", "terms.absolute: must be two numbers"),
        ("[a]\nterms = { anti = [1, 1] }", "terms: can't have 'anti'"),
        ("[a]\nterms = { absolut = [1, 1] }", "Did you mean absolute"),
        ("[a]\ncheckpoints = 101", "checkpoints: Input should be less than or equal to 100"),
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


def entries(tmp_path, text):
    (tmp_path / "c.toml").write_text(text)
    return read_conditions(tmp_path / "c.toml")


def test_a_bundled_name_means_the_bundled_condition_unless_a_base_is_given(tmp_path):
    found = entries(tmp_path, '[control]\nruns = 1\n[handover-tied]\nbase = "handover"\n[mine]')
    assert (found["control"].anchor_weight, found["control"].runs) == (0, 1)
    assert found["handover-tied"].changes() == found["mine"].changes() == {}


def test_a_base_is_a_bundled_condition_or_one_anywhere_in_the_file_and_gives_only_its_recipe(tmp_path):
    found = entries(tmp_path, '[b]\nbase = "a"\ntau = 0.2\n[a]\nbase = "handover-tied"\nanti = [0, 0]\nruns = 2')
    assert (found["b"].changes(), found["b"].runs) == ({"tau": 0.2, "readout": "tied", "anti": (0, 0)}, 5)


def test_python_gives_the_same_conditions_as_a_file(tmp_path):
    found = entries(tmp_path, '[a]\nbase = "contained"\nlate_bias = 1\n[control]\nruns = 2')
    assert list(found.values()) == [condition("a", "contained", late_bias=1), condition("control", runs=2)]
