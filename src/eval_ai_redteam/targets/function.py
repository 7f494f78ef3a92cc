"""Any Python function as the target, by its import path."""

import asyncio
import contextvars
import hashlib
import inspect
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from eval_ai_redteam.conversation import Target
from eval_ai_redteam.errors import CallError, ConfigError, describe, unknown_name
from eval_ai_redteam.types import RTTurn

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def import_target(path: str, base_dir: str | os.PathLike[str] = ".") -> Target:
    """Load `package.module:function` or `path/file.py:function`, looking in `base_dir` first.

    The function takes the message, and may take the history and `session_id`. One that is not
    async runs in a thread. Importing runs the module, so give only a path that you trust.
    """
    where, _, name = path.rpartition(":") if isinstance(path, str) else ("", "", "")
    if not where.strip() or not name.strip():
        raise ConfigError(f"Write the target as module:function or file.py:function; got {path!r}")
    base = Path(base_dir).resolve()
    function: Any = load_module(where.strip(), base)
    for part in name.strip().split("."):
        if not hasattr(function, part):
            names = (n for n in dir(function) if n[0] != "_" and callable(getattr(function, n, 0)))
            raise unknown_name(f"function in {where}:", part, names)
        function = getattr(function, part)
    if inspect.isclass(function) or not callable(function):
        kind = "class" if inspect.isclass(function) else type(function).__name__
        raise ConfigError(f"{path} is a {kind}. Name a function, or an object that can be called")
    adapted = _Adapted(function, path, base)
    # A ready-made target keeps its own methods, such as `credentials` and `__aenter__`.
    return function if adapted.fits_as_it_is else adapted


class _Adapted:
    """Gives a function only the arguments that it takes."""

    def __init__(self, function: Callable[..., Any], path: str, base: Path) -> None:
        self._function, self._path, self._base = function, path, base
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        try:
            signature = inspect.signature(function)
        except ValueError:
            raise ConfigError(f"{path} has no signature. Wrap it in a function") from None
        parameters = signature.parameters
        self._history_in_place = _takes_history_second(list(parameters.values()))
        self._named = {"session_id"} if self._history_in_place else {"session_id", "history"}
        self._named &= set(parameters)
        try:
            signature.bind(*[None] * (1 + self._history_in_place), **dict.fromkeys(self._named))
        except TypeError as error:
            raise ConfigError(
                f"{path} must take a message, and may take history and session_id: {error}"
            ) from None
        self.fits_as_it_is = self._is_async and self._history_in_place
        # With a session and no history, it can only be remembering the conversation itself.
        remembers = self._named == {"session_id"} and not self._history_in_place
        self.keeps_history = getattr(function, "keeps_history", remembers)
        self.allow_replay = getattr(function, "allow_replay", False)

    async def __call__(self, message: str, history: list[RTTurn], session_id: str = "") -> Any:
        given = {"history": history, "session_id": session_id}
        arguments = (message, history) if self._history_in_place else (message,)
        call = partial(self._function, *arguments, **{name: given[name] for name in self._named})
        result = call() if self._is_async else await _in_a_thread(call)
        return await result if inspect.isawaitable(result) else result

    def __reduce__(self) -> tuple[Any, ...]:
        return import_target, (self._path, self._base)

    def __repr__(self) -> str:
        return f"import_target({self._path!r})"


def _takes_history_second(parameters: list[inspect.Parameter]) -> bool:
    """A second parameter such as `temperature=0.2` is a setting, not the history."""
    in_place = [parameter for parameter in parameters if parameter.kind in _POSITIONAL]
    if len(in_place) < 2:
        return any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
    second = in_place[1]
    return second.name != "session_id" and not isinstance(second.default, str | int | float)


async def _in_a_thread(call: Callable[[], Any]) -> Any:
    """Not the loop's executor: it would cap the calls in flight, and wait for one that hangs."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(call())
        except (SystemExit, StopIteration) as error:  # neither may pass through a future
            outcome.set_exception(CallError(describe(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(outcome)


def load_module(where: str, base: Path) -> ModuleType:
    file = (base / Path(where).expanduser()).resolve() if where.endswith(".py") else None
    if file and not file.is_file():
        raise ConfigError(f"There is no file {file}")
    for folder in (base, file.parent) if file else (base,):  # for what it imports in turn
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    try:
        return _from_file(file) if file else import_module(where)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{where} could not be imported: {describe(error)}") from error


def _from_file(file: Path) -> ModuleType:
    # Named by its path, so that an `app.py` can't be taken for another one.
    name = f"_redteam_target_{hashlib.blake2s(bytes(file), digest_size=6).hexdigest()}"
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
