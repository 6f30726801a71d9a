"""Words, token ids, and the six roles of a line."""

from typing import Literal, get_args

import numpy as np

from op1lean_core.grammar.colors import COLOR_GROUPS, COLOR_NAMES, N_COLORS
from op1lean_core.grammar.ops import OPS
from op1lean_core.sharing import read_only

Role = Literal["op1", "op", "op2", "=", "answer", "newline"]
ROLES: tuple[Role, ...] = get_args(Role)
LINE = len(ROLES)
OP1, OP, OP2, EQUALS, ANSWER, NEWLINE = range(LINE)
COLOR_ROLES = read_only([OP1, OP2, ANSWER])

WORDS = tuple(sorted(["", "\n", "=", *COLOR_NAMES, *OPS]))
TABLE_ROWS = 256
PAD_TOKEN, NEWLINE_TOKEN, EQUALS_TOKEN, FIRST_COLOR = range(4)
COLOR_TOKENS = FIRST_COLOR + np.arange(N_COLORS)
OP_TOKENS = np.array([WORDS.index(op) for op in OPS])
SYNTAX_TOKENS = np.array([NEWLINE_TOKEN, EQUALS_TOKEN, *OP_TOKENS])

SYNTAX_GROUPS = read_only({"op words": OP_TOKENS, "=": np.array([EQUALS_TOKEN]), "⏎": np.array([NEWLINE_TOKEN])})
TOKEN_GROUPS = read_only({name: COLOR_TOKENS[members] for name, members in COLOR_GROUPS.items()} | SYNTAX_GROUPS)
read_only((COLOR_TOKENS, SYNTAX_TOKENS))


def encode(op: np.ndarray | int, op1: np.ndarray, op2: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """(line, role) tokens, from op numbers and color indices."""
    roles = (COLOR_TOKENS[op1], OP_TOKENS[op], COLOR_TOKENS[op2], EQUALS_TOKEN, COLOR_TOKENS[answer], NEWLINE_TOKEN)
    return np.stack(np.broadcast_arrays(*roles), axis=-1)


def colors_of(lines: np.ndarray) -> np.ndarray:
    """(3, line) color indices of op1, op2 and the answer."""
    return lines[:, COLOR_ROLES].T - FIRST_COLOR
