"""Crop policies: which visits to a labelled line are pulled, given what the window shows of it."""

import numpy as np

from op1lean_core.conditions import Condition
from op1lean_core.grammar.vocabulary import ANSWER, ROLES


def pulled_roles(visible: np.ndarray, drew: np.ndarray, condition: Condition) -> tuple[np.ndarray, np.ndarray]:
    """The (..., role) that are pulled, and whether each visit counts, from the roles that are visible and that drew.

    A visit counts in the anchor term's mean if it shows a role of the span, even where the policy drops its pull.
    """
    whole = visible.all(-1)
    allowed = {
        "all": np.ones_like(whole),
        "whole": whole,
        "cut-only": ~whole,
        "with-start": visible[..., ROLES.index(condition.order[0])],
        "with-evidence": (visible & drew).any(-1),
    }[condition.crops]
    if condition.skip_cut:
        allowed = allowed & visible[..., ANSWER:].any(-1)
    in_span = visible & condition.span_mask
    return in_span & allowed[..., None], in_span.any(-1)
