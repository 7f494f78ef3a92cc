"""Import the user's own code by its path: `package.module:name` or `path/file.py:name`."""

import hashlib
import os
import sys
from importlib import import_module, invalidate_caches, util
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from eval_ai_redteam.errors import ConfigError, describe, unknown_name

_set_aside: dict[Path, dict[str, ModuleType]] = {}
"""Each folder searched so far, with its modules whose names another folder has taken."""


def import_object(kind: str, path: str, folder: str | os.PathLike[str] = ".") -> Any:
    """`folder` is searched first. Importing runs the module, so the path must be the user's own."""
    where, _, name = (part.strip() for part in str(path).rpartition(":"))
    if not (where and name):
        raise ConfigError(f"Write the {kind} as module:{kind} or file.py:{kind}; got {path!r}")
    found: Any = _load_module(where, Path(folder).resolve())
    for part in name.split("."):
        if not hasattr(found, part):
            names = (n for n in dir(found) if n[0] != "_" and callable(getattr(found, n, None)))
            raise unknown_name(f"{kind} in {where}:", part, names)
        found = getattr(found, part)
    return found


def has_run_users_code() -> bool:
    return bool(_set_aside)


def _load_module(where: str, base: Path) -> ModuleType:
    file = (base / Path(where).expanduser()).resolve() if where.endswith(".py") else None
    if file and not file.is_file():
        raise ConfigError(f"There is no file {file}")
    if file is None and (base / f"{where}.py").is_file():
        file = base / f"{where}.py"
    for folder in (base, file.parent) if file else (base,):  # for what it imports in turn
        _search_first(folder)
    invalidate_caches()
    try:
        return _from_file(file, base) if file else import_module(where)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{where} could not be imported: {describe(error)}") from error


def _search_first(folder: Path) -> None:
    """Two campaigns in one process may each have an `app.py`, and each must import its own."""
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    own = _set_aside.setdefault(folder, {})
    for name in (file.stem for file in folder.glob("*.py") if file.stem in sys.modules):
        home = Path(getattr(sys.modules[name], "__file__", None) or "").parent
        if home != folder and home in _set_aside:
            _set_aside[home][name] = sys.modules.pop(name)
    sys.modules.update(own)
    own.clear()


def _from_file(file: Path, base: Path) -> ModuleType:
    """One module for each file, whether YAML names it or the user's other files import it.

    With two, a rule would watch a copy of the state that the application changes, and pass it.
    """
    by_path = f"_redteam_{hashlib.blake2s(bytes(file), digest_size=6).hexdigest()}"
    names = [file.stem]
    if file.is_relative_to(base):
        names.insert(0, ".".join(file.relative_to(base).with_suffix("").parts))
    for name in (by_path, *names):
        if _is_same(getattr(sys.modules.get(name), "__file__", None), file):
            return sys.modules[name]
    free = [name for name in dict.fromkeys(names) if _is_free_for(name, file)]
    in_package = free and "." in free[0] and file.with_name("__init__.py").exists()
    module = import_module(free[0]) if in_package else _executed(file, free or [by_path])
    sys.modules.update(dict.fromkeys(free, module))
    return module


def _is_free_for(name: str, file: Path) -> bool:
    """Whether `import name` would load this file, and hide no module of Python's own."""
    top = name.partition(".")[0]
    if name in sys.modules or top in sys.stdlib_module_names:
        return False
    spec = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
    if spec is None or top == name:
        return spec is not None and _is_same(spec.origin, file)
    inside = name.split(".")[1:]
    folders = spec.submodule_search_locations or ()
    return any(_is_same(f"{Path(folder, *inside)}.py", file) for folder in folders)


def _is_same(origin: str | None, file: Path) -> bool:
    return origin is not None and Path(origin).resolve() == file


def _executed(file: Path, names: list[str]) -> ModuleType:
    spec = util.spec_from_file_location(names[-1], file)
    assert spec and spec.loader
    module = util.module_from_spec(spec)
    sys.modules.update(dict.fromkeys(names, module))
    try:
        spec.loader.exec_module(module)
    except BaseException:
        for name in names:
            del sys.modules[name]
        raise
    if "." in names[0]:  # as the import system does, so that `folder.file` is found as well
        package, _, child = names[0].rpartition(".")
        setattr(import_module(package), child, module)
    return module
