"""Running a user's code: with its own files, with its mistakes put at its own lines, and never quietly to an end."""

import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from op1lean_core.errors import InputError, StudyError

_PACKAGE = Path(__file__).parent
_PROMPTS = ("<ipython-input", "<python-input", "<stdin>")
exit_at_once = os._exit


@cache
def is_users(file: str) -> bool:
    path = Path(file)
    if path.suffix != ".py":
        return file.startswith(_PROMPTS)
    return not path.is_relative_to(_PACKAGE) and not any(map(_holds_libraries, path.parents))


@cache
def _holds_libraries(folder: Path) -> bool:
    """pip leaves its records wherever it installs, which need not be site-packages."""
    standard = folder == Path(sysconfig.get_path("stdlib")) or folder.name in ("site-packages", "dist-packages")
    return standard or any(folder.glob("*.dist-info"))


def users_modules() -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if is_users(_file_of(module))}


def _file_of(module: object) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__") or "")


def caller() -> str:
    """The file and line of the user's code that is declaring something. Empty for a bundled study."""
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        if is_users(file := frame.f_code.co_filename):
            return f"{file}:{line}"
        if frame.f_code.co_name == "<module>":
            break
    return ""


def defined_at(function: object) -> str:
    """The file and line of a user's function. Empty for one of ours."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code and is_users(code.co_filename) else ""


@contextmanager
def changed(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


class Home:
    """A study's folder. The modules in it can be imported only while its own code runs, so no other study gets them."""

    current: "Home | None" = None
    _by_folder: dict[Path, "Home"] = {}  # noqa: RUF012

    def __init__(self, folder: Path) -> None:
        """Its files will be read afresh."""
        self.folder, Home._by_folder[folder] = folder, self
        self._names = {path.stem for path in folder.glob("*") if path.suffix == ".py" or path.is_dir()}
        self._own: dict[str, ModuleType] = {}
        self._hidden: dict[str, ModuleType] = {}
        invalidate_caches()

    @staticmethod
    def of(file: str) -> "Home | None":
        return next((Home._by_folder[folder] for folder in Path(file).parents if folder in Home._by_folder), None)

    @contextmanager
    def entered(self) -> Iterator[None]:
        with ExitStack() as undo:
            if (outer := Home.current) is not self:
                if outer:
                    outer._leave()
                    undo.callback(outer._enter)
                self._enter()
                undo.callback(self._leave)
                # An edit within a second of the last could hide behind a compiled file.
                undo.enter_context(changed(sys, "dont_write_bytecode", True))
            yield

    def _enter(self) -> None:
        Home.current, self._hidden = self, self._take_namesakes()
        sys.modules.update(self._own)
        sys.path.insert(0, str(self.folder))

    def _leave(self) -> None:
        Home.current, self._own = None, self._take_namesakes()
        sys.modules.update(self._hidden)
        sys.path.remove(str(self.folder))

    def _take_namesakes(self) -> dict[str, ModuleType]:
        """Out of `sys.modules`: what a file in this folder could be imported as, unless a library has that name."""
        tops = self._names & sys.modules.keys()
        names = [name for name in list(sys.modules) if name.partition(".")[0] in tops] if tops else []
        users = {name.partition(".")[0] for name in names if is_users(_file_of(sys.modules[name]))}
        return {name: sys.modules.pop(name) for name in names if name.partition(".")[0] in users}


@contextmanager
def blaming(declared: str) -> Iterator[None]:
    """Run what was `declared` at a file and line. An error is put at the user's line that raised it, or else there.

    An exit, or one of pytest's skips, is an error too: it would pass for a check that found nothing.
    """
    process, home = os.getpid(), Home.of(declared) if declared else None

    def refuse_exit(status: int) -> NoReturn:
        if os.getpid() == process:
            raise SystemExit(status)
        exit_at_once(status)

    try:
        with ExitStack() as undo:
            if declared:
                undo.enter_context(changed(os, "_exit", refuse_exit))
            if home:
                undo.enter_context(home.entered())
            yield
    except (StudyError, KeyboardInterrupt):
        raise
    except BaseException as error:
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        where = next((f"{file}:{line}" for file, line in reversed(places) if is_users(file)), declared)
        cause = error.msg if isinstance(error, SyntaxError) else error
        if not isinstance(error, Exception):
            raise StudyError(f"{where or 'A study'}: ends the check early, with {error!r}. Take that out.") from error
        if not where:
            raise
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise StudyError(f"{where}: {kind}{cause}") from error
