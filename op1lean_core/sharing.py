"""Values that are computed once in a process. They are read-only, so that one reader can't change another's."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, NoReturn, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from op1lean_core.errors import ReadOnlyError

_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _refuse(container: Any, *args: object, **named: object) -> NoReturn:
    raise ReadOnlyError(container.advice)


class FrozenDict(dict):
    """Unlike a mapping proxy, it can be hashed, pickled and written as JSON. A copy is a plain dictionary."""

    advice = "This is shared, and so read-only. Change a copy of it."
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type, tuple[dict]]:
        return type(self), (dict(self),)


class _FrozenList(list):
    advice = FrozenDict.advice
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[type, tuple[list]]:
        return list, (list(self),)


def read_only(value: _Value) -> _Value:
    """The same array, or an equal container of them, such that a write at any depth raises."""
    frozen: Any = value
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple):
        frozen = getattr(value, "_make", tuple)(map(read_only, value))
    elif isinstance(value, list):
        frozen = _FrozenList(map(read_only, value))
    elif isinstance(value, set):
        frozen = frozenset(value)
    elif isinstance(value, dict) and not isinstance(value, FrozenDict):
        frozen = FrozenDict({key: read_only(item) for key, item in value.items()})
    return frozen


def shared(function: _Function) -> _Function:
    """Remember a function's results for the rest of the process."""
    return cast(_Function, cache(wraps(function)(lambda *args, **named: read_only(function(*args, **named)))))


def once(function: _Function) -> _Function:
    """Remember a function's results for as long as its first argument, a run or a store, is alive."""
    results: WeakKeyDictionary[object, dict[object, object]] = WeakKeyDictionary()

    @wraps(function)
    def remembered(owner: object, *args: object, **named: object) -> object:
        known, key = results.setdefault(owner, {}), (args, tuple(named.items()))
        if key not in known:
            known[key] = read_only(function(owner, *args, **named))
        return known[key]

    return cast(_Function, remembered)
