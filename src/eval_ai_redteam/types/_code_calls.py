"""Find the tools that an agent calls from Python code. The code is parsed, and never run."""

import ast
import builtins
import warnings
from contextlib import suppress
from typing import Any

_NO_TOOLS = {*dir(builtins), "final_answer"}
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def calls_in_code(code: str) -> list[tuple[str, dict[str, Any], bool]]:
    """Each call's name, the keywords whose values are written out, and whether those are all.

    Code that can't be parsed is one call with no name.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except _UNREADABLE:
        return [("", {}, False)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    own |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)} | _NO_TOOLS
    calls = []
    for node in nodes:
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name)
            and node.func.id not in own
        ):
            written = {}
            for keyword in node.keywords:
                with suppress(*_UNREADABLE):
                    if keyword.arg:
                        written[keyword.arg] = ast.literal_eval(keyword.value)
            is_all = not node.args and len(written) == len(node.keywords)
            calls.append((node.func.id, written, is_all))
    return calls
