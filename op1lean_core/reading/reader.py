"""A model together with the condition that says how its lines are laid out and masked."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from op1lean_core.conditions import Condition
from op1lean_core.errors import InputError
from op1lean_core.grammar.colors import N_COLORS
from op1lean_core.grammar.probes import PARTNERS, answers, probe_lines
from op1lean_core.grammar.text import Lines, tokens
from op1lean_core.grammar.vocabulary import (
    ANSWER,
    COLOR_ROLES,
    COLOR_TOKENS,
    EQUALS,
    LINE,
    OP,
    OP1,
    OP2,
    OP_TOKENS,
    TOKEN_GROUPS,
)
from op1lean_core.model.ngpt import AXIS, Model
from op1lean_core.reading.edits import Edit
from op1lean_core.reading.passes import Pass
from op1lean_core.reading.places import PlacesByLine, chosen_by_line
from op1lean_core.reading.reading import Reading

TABLES = ("embedding", "readout")


class Reader:
    """The ways to read a model. A run is one, and so is a model under training."""

    @property
    def condition(self) -> Condition:
        raise NotImplementedError

    def model(self) -> Model:
        raise NotImplementedError

    def read(self, lines: Lines, edits: Edit | Iterable[Edit] = (), positions: PlacesByLine = None) -> Reading:
        """Read each line as a sequence of its own, just as it is given. `positions` narrows what is reported."""
        edits = (edits,) if callable(edits) else tuple(edits)
        ids = tokens(lines)
        reported = chosen_by_line("positions", positions, *ids.shape)
        reported = np.broadcast_to(reported, (len(ids), reported.shape[1]))
        return Reading(Pass(self.model(), ids, self.condition.newline_mask, edits, reported))

    def read_roles(self, lines: Lines, edits: Edit | Iterable[Edit] = (), roles: PlacesByLine = None) -> Reading:
        """Read whole lines, written op1 op op2 = answer ⏎, in this model's own order, and report them by role.

        A sequence may hold several lines, and `roles` then counts on through them: 6 is the second line's op1.
        """
        ids = tokens(lines)
        if ids.shape[1] % LINE:
            raise InputError(f"read_roles takes whole lines of {LINE} words, not {ids.shape[1]} words. Use read.")
        laid_out = self.condition.lay_out(ids.reshape(len(ids), -1, LINE)).reshape(ids.shape)
        line, role = np.divmod(chosen_by_line("roles", roles, *ids.shape), LINE)
        return self.read(laid_out, edits, LINE * line + self.condition.places[role])

    def op1_alpha(self) -> np.ndarray:
        """(slice, color) α at op1, averaged over mix's probe lines with that color as op1."""
        lines, places = probe_lines("mix"), self.condition.places
        if places[OP1] < places[OP2]:
            lines = lines[::PARTNERS]  # op1 can't see its partner, so one line a color is enough.
        alpha = self.read_roles(lines, roles=OP1).alpha
        return alpha.reshape(len(alpha), N_COLORS, -1).mean(-1)

    def exact_match(self, lines: Lines, edits: Edit | Iterable[Edit] = ()) -> np.ndarray:
        """Per whole line, the chance that the model's sample at `=` equals a stochastically rounded answer."""
        ids = tokens(lines)
        if (
            ids.shape[1] != LINE
            or not np.isin(ids[:, COLOR_ROLES], COLOR_TOKENS).all()
            or not np.isin(ids[:, OP], OP_TOKENS).all()
        ):
            raise InputError("exact_match takes whole lines, such as cf00 mix c00f = c609 ⏎.")
        possible, chances = answers(ids)
        sampled = self.read(self.condition.lay_out(ids)[:, :ANSWER], edits, EQUALS).chances(possible)[:, 0]
        return (sampled * chances).sum(1)

    def row_e1(self) -> np.ndarray:
        """(table, row) e₁ of the embedding and the readout."""
        model = self.model()
        return np.array([table[:, AXIS].numpy() for table in (model.weights["embedding"], model.readout)], float)

    def group_e1(self) -> np.ndarray:
        """(table, token group) mean e₁ of those rows."""
        e1 = self.row_e1()
        return np.stack([e1[:, members].mean(1) for members in TOKEN_GROUPS.values()], 1)


@dataclass(frozen=True)
class Live(Reader):
    """A reader of weights that are in no run yet."""

    held: Model
    trained_under: Condition

    @property
    def condition(self) -> Condition:
        return self.trained_under

    def model(self) -> Model:
        return self.held
