"""A rule as text that changes when the rule does, and not with its comments, its layout or the version of Python."""

import ast
import inspect
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType

from op1lean_core.analysis.regions import Region, Rule


def spelled_out(rule: object, seen: tuple[object, ...] = ()) -> str:
    """A function is its code, with each number, text, rule and helper that it reads from outside itself."""

    def each(*parts: object) -> str:
        return ", ".join(spelled_out(part, (*seen, rule)) for part in parts)

    match rule:
        case Region(low, high, closed):
            opens, closes = "[]" if closed else "()"
            return f"{opens}{float(low)!r}, {float(high)!r}{closes}"
        case Rule():
            return f"Rule({each(rule.supports, rule.contradicts, rule.bar)})"
        case partial():
            return f"partial({each(rule.func, rule.args, rule.keywords)})"
        case MethodType():
            return f"{each(rule.__self__)}.{rule.__name__}"
        case FunctionType() if rule not in seen and rule.__globals__ is _first_scope(*seen, rule):
            return f"{_code(rule)} with {each(_outside(rule), rule.__defaults__, rule.__kwdefaults__)}"
        case dict():
            return "{" + ", ".join(f"{key}: {each(value)}" for key, value in rule.items()) + "}"
        case list() | tuple():
            return f"[{each(*rule)}]"
        case float():
            return repr(float(rule))
        case int() | str() | None:
            return repr(rule)
    return str(getattr(rule, "name", getattr(rule, "__name__", type(rule).__name__)))


def _first_scope(*chain: object) -> object:
    """Helpers are followed within the file of the rule itself, and not into libraries."""
    return next(link.__globals__ for link in chain if isinstance(link, FunctionType))


def _outside(function: FunctionType) -> dict[str, object]:
    codes, names = [function.__code__], set()
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        names |= set(code.co_names)
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    return dict(sorted((found | dict(inspect.getclosurevars(function).nonlocals)).items()))


def _code(function: FunctionType) -> str:
    """Every function that starts on its line, since a line can hold two lambdas."""
    with suppress(OSError, SyntaxError):
        tree = ast.parse("".join(inspect.findsource(function)[0]))
        found = [node for node in ast.walk(tree) if isinstance(node, ast.Lambda | ast.FunctionDef)]
        if here := [node for node in found if node.lineno == function.__code__.co_firstlineno]:
            return "; ".join(map(_statements, here))
    return f"{function.__name__}{[each for each in function.__code__.co_consts if isinstance(each, int | float)]}"


def _statements(node: ast.Lambda | ast.FunctionDef) -> str:
    if isinstance(node, ast.Lambda):
        return ast.unparse(node)
    return "; ".join(map(ast.unparse, node.body[1:] if ast.get_docstring(node) else node.body))
