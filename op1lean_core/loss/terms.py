"""What a term of the loss is given, and the built-in terms, which are written as a user writes one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from op1lean_core.anchor.pull import mellowmax
from op1lean_core.conditions import TRACED, Condition
from op1lean_core.errors import InputError, unknown
from op1lean_core.grammar.vocabulary import PAD_TOKEN
from op1lean_core.sharing import FrozenDict


@dataclass(frozen=True, eq=False)
class Step:
    """One training step. α is a state's e₁ coordinate, and `done` is the fraction of training that is done."""

    alpha: Tensor  # (slice, window, position)
    tokens: Tensor  # (window, position)
    pulled: Tensor  # (labelled line, role)
    weights: Mapping[str, Tensor] = field(repr=False)
    condition: Condition
    done: float
    _slices: Sequence[Tensor] = field(repr=False)  # Each is (feature, window, position).
    _labelled: tuple[Tensor, Tensor] = field(repr=False)  # The window and the position of each (labelled line, role).

    @cached_property
    def states(self) -> Tensor:
        """(slice, window, position, feature)"""
        return torch.stack(list(self._slices)).movedim(1, -1)

    @property
    def visible(self) -> Tensor:
        """(window, position): whether a token is there, and not padding."""
        return self.tokens != PAD_TOKEN

    def labelled(self, x: Tensor) -> Tensor:
        """From (slice, window, position, ...) to (slice, labelled line, role, ...)."""
        return x[:, *self._labelled]


Term = Callable[[Step], Tensor]


def anchor(step: Step) -> Tensor:
    """Pulls each labelled line toward e₁, mostly at the roles that are nearest to it already."""
    alpha = step.alpha[step.condition.anchored]
    return mellowmax(step.labelled(alpha), step.pulled, step.condition)


def anti(step: Step) -> Tensor:
    """Pushes every state off e₁, and ever less as it nears 0."""
    return _mean_where_held(step.alpha.square(), step)


def absolute(step: Step) -> Tensor:
    """Pushes every state off e₁, as hard near 0 as anywhere."""
    return _mean_where_held(step.alpha.abs(), step)


def _mean_where_held(x: Tensor, step: Step) -> Tensor:
    """Over the visible positions of the anti slices. It is 0 if there are no such slices."""
    x = x[step.condition.held_off]
    return (x.sum(0) / max(len(x), 1) * step.visible).sum() / step.visible.sum()


BUILT_IN: Mapping[str, Term] = FrozenDict({term.__name__: term for term in (anchor, anti, absolute)})


def named_terms(terms: Iterable[Term]) -> dict[str, Term]:
    """A study's terms, each under its function's name."""
    named: dict[str, Term] = {}
    for term in [terms] if callable(terms) else terms:
        name = getattr(term, "__name__", "")
        if not callable(term) or not name.isidentifier():
            raise InputError(f"terms: must list functions made with def, which gives each its name, and not {term!r}.")
        if name in named or name in BUILT_IN or name in TRACED:
            raise InputError(f"terms: the name {name} is taken. Rename the function.")
        named[name] = term
    return named


def own_terms(condition: Condition, defined: Mapping[str, Term]) -> dict[str, Term]:
    """The terms of a user's that a condition names, out of those that its study defines."""
    for name in condition.terms:
        if name not in BUILT_IN and name not in defined:
            advice = "A study lists its own, as in Study(..., terms=[my_term])."
            raise InputError(f"[{condition.name}] terms: {unknown('term', name, ['absolute', *defined])} {advice}")
    return {name: defined[name] for name in condition.terms if name not in BUILT_IN}
