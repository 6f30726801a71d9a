"""Values that are computed once in a process. They are read-only, so that one reader can't change another's."""

from collections.abc import Callable
from functools import cache, wraps
from types import MappingProxyType
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

_Value = TypeVar("_Value")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def read_only(value: _Value) -> _Value:
    """The same array, or dictionary or tuple of them, such that a write to it raises."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple | list):
        for item in value:
            read_only(item)
    elif isinstance(value, dict):
        return cast(_Value, MappingProxyType({key: read_only(item) for key, item in value.items()}))
    return value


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
