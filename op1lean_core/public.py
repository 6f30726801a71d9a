"""All that a study or a notebook needs. Import these names from `op1lean_core` itself; docs/python.md has each."""

from op1lean_core.analysis.claims import Statement
from op1lean_core.analysis.comparing import DifferenceTable
from op1lean_core.analysis.grids import TEXT, Row
from op1lean_core.analysis.marks import Plot
from op1lean_core.analysis.observation import Observation
from op1lean_core.analysis.prose import counted, listing, number
from op1lean_core.analysis.published import Published
from op1lean_core.analysis.regions import Region, Rule, above, below, between, within
from op1lean_core.analysis.seeds import MODEL_SEED, Cells, SeedTable, cells, run_labels
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import LAST, Table
from op1lean_core.analysis.verdicts import (
    MIN_SEEDS,
    Evidence,
    Judgement,
    Verdict,
    joined,
    origins_note,
    runs_of,
    unlike,
)
from op1lean_core.anchor.labeller import LABEL_CHANCE, exposure, label_chances
from op1lean_core.anchor.pull import mellowmax
from op1lean_core.anchor.shares import crop_runs, op1_shares
from op1lean_core.api import compare, open_store, table, value
from op1lean_core.conditions import BLOCKS, SLICES, Condition, bundled_conditions, condition, read_conditions
from op1lean_core.errors import InputError, MissingError
from op1lean_core.grammar.colors import COLOR_GROUPS, COLOR_NAMES, HSV, NON_RED, RED, REDNESS, RGB
from op1lean_core.grammar.contexts import after_others, packed_windows
from op1lean_core.grammar.corpus import training_lines
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import (
    LINE_GROUPS,
    NON_RED_ANSWER,
    RED_ANSWER,
    all_pair_groups,
    answers,
    held_out_lines,
    line_groups,
    nearest_lines,
    probe_lines,
)
from op1lean_core.grammar.text import tokens
from op1lean_core.grammar.vocabulary import (
    ANSWER,
    COLOR_ROLES,
    EQUALS,
    LINE,
    NEWLINE,
    OP,
    OP1,
    OP2,
    OP_TOKENS,
    ROLES,
    SYNTAX_GROUPS,
    TOKEN_GROUPS,
    WORDS,
    colors_of,
)
from op1lean_core.loss.schedules import rates_at, smootherstep
from op1lean_core.loss.terms import Step
from op1lean_core.paths import FIXTURES, SNAPSHOTS
from op1lean_core.reading.edits import edit_at, project_out
from op1lean_core.reading.reader import TABLES, Reader
from op1lean_core.reading.reading import Reading
from op1lean_core.selection import load_study
from op1lean_core.sharing import once, shared
from op1lean_core.store.folder import Store
from op1lean_core.store.run import LINE_CLASSES, VISITS, Run
from op1lean_core.sweeping import train
