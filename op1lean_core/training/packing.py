"""A user's term on its way to a worker, which may lack the files that it came from."""

import pickle
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import cloudpickle
from torch import Tensor

from op1lean_core.loss.terms import Step, Term
from op1lean_core.user_code import Home, blaming, defined_at, users_modules


class Packed(NamedTuple):
    """`home` is its study's folder, which it can import from on a worker that has that folder too."""

    content: bytes
    where: str
    home: Path | None

    def unpacked(self) -> Term:
        if self.home:
            Home(self.home)
        term = pickle.loads(self.content)

        def blamed(step: Step) -> Tensor:
            with blaming(self.where):
                return term(step)

        return blamed


def pack(term: Term) -> Packed:
    """With all of the user's code and constants that it reads, as they are now."""
    with blaming(where := defined_at(term)), ExitStack() as undo:
        for name, module in users_modules().items():
            if module.__name__ == name and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return Packed(cloudpickle.dumps(term), where, home.folder if (home := Home.of(where)) else None)
