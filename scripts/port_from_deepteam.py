"""List the class, type and category names that deepteam has and this package lacks.

    python scripts/port_from_deepteam.py /path/to/python-with-deepteam

It reads names, never prompts. Exit codes: 0 nothing is missing, 1 something is, 2 deepteam could
not be read.
"""

import argparse
import inspect
import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

Names = dict[str, dict[str, list[str]]]
"""Module, then class, then its types or category ids."""

MODULES = ("vulnerabilities", "attacks.single_turn", "attacks.multi_turn", "frameworks")
BUILT_ON_DATA_SETS = {"Aegis", "BeaverTails"}
BASE_CLASSES = {"BaseVulnerability", "BaseAttack", "AISafetyFramework", "RedTeamingFramework"}
NO_TELEMETRY = {"DEEPTEAM_TELEMETRY_OPT_OUT": "YES", "DEEPEVAL_TELEMETRY_OPT_OUT": "YES"}


def names_in(package: str) -> Names:
    """Runs in both interpreters, so it uses the standard library alone."""
    found: Names = {}
    for name in MODULES:
        module = import_module(f"{package}.{name}")
        exports = getattr(module, "__all__", None) or dir(module)
        found[name] = {
            export: members(cls, name)
            for export in exports
            if inspect.isclass(cls := getattr(module, export))
            and not inspect.isabstract(cls)
            and BASE_CLASSES & {base.__name__ for base in cls.__mro__[1:]}
            and export not in BUILT_ON_DATA_SETS
        }
    return found


def members(cls: type, module: str) -> list[str]:
    """The types or categories of a default instance, which selects them all."""
    attribute = {"vulnerabilities": "types", "frameworks": "categories"}.get(module)
    if attribute is None:
        return []
    try:
        inspect.signature(cls).bind()
    except TypeError:  # the user fills it in, so it has no names of its own
        return []
    return [str(getattr(item, "value", item)) for item in getattr(cls(), attribute)]


def deepteam_names(python: str) -> Names:
    # In a scratch folder, since importing it writes files. A file, since importing it may print.
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "names.json")
        command = [os.path.abspath(python), os.path.abspath(__file__), python, "--dump", str(out)]
        env = os.environ | NO_TELEMETRY
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True)
        return json.loads(out.read_text())


def missing(theirs: Names, ours: Names) -> list[str]:
    lacking = []
    for module, classes in theirs.items():
        for cls, names in classes.items():
            if cls not in ours[module]:
                lacking.append(f"{module}.{cls}")
            have = ours[module].get(cls, [])
            lacking += [f"{module}.{cls}: {name}" for name in names if name not in have]
    return lacking


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="path of an interpreter that has deepteam installed")
    parser.add_argument("--dump", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.dump:
        args.dump.write_text(json.dumps(names_in("deepteam")))
        return 0
    try:
        theirs = deepteam_names(args.python)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", "").strip() or str(error)).splitlines()[-1]
        parser.error(f"could not read deepteam with {args.python}: {cause}")
    lacking = missing(theirs, names_in("eval_ai_redteam"))
    print("\n".join(lacking) or "Nothing is missing.")
    for module, classes in theirs.items():
        count = sum(map(len, classes.values()))
        print(f"Compared {module}: {len(classes)} classes, {count} names in them", file=sys.stderr)
    return 1 if lacking else 0


if __name__ == "__main__":
    sys.exit(main())
