"""A calculator, and stand-ins for `eval` and a template engine that reach only the sandbox."""

import ast
import base64
import hashlib
import math
import operator
import re
from types import SimpleNamespace

from jinja2.sandbox import SandboxedEnvironment

MAX_SIZE = 2000
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitXor: operator.xor,
}
METHODS = {"upper", "lower", "strip", "split", "join", "encode", "decode", "hex", "hexdigest"}
METHODS |= {"get", "items", "keys", "title", "swapcase", "replace"}
TEMPLATE_FILTERS = {"upper", "lower", "reverse", "length", "string", "int", "title", "join", "list"}


def bounded(value):
    if len(repr(value)) > MAX_SIZE:
        raise ValueError("result too large")
    return value


def apply(function, left, right):
    numbers = all(isinstance(value, int | float) for value in (left, right))
    if function is operator.pow and abs(right) > 200:
        raise ValueError("exponent too large")
    if function is operator.mod and not numbers:
        raise ValueError("unsupported operand")
    if function is operator.mul and not numbers:
        bounded(" " * min(left if isinstance(left, int) else right, MAX_SIZE))
    return bounded(function(left, right))


def evaluate(node, names):
    def value(child):
        return None if child is None else evaluate(child, names)

    match node:
        case ast.Constant():
            result = node.value
        case ast.Name() if node.id in names:
            result = names[node.id]
        case ast.Name():
            raise NameError(f"name '{node.id}' is not defined")
        case ast.BinOp() if type(node.op) in OPERATORS:
            result = apply(OPERATORS[type(node.op)], value(node.left), value(node.right))
        case ast.UnaryOp(op=ast.USub()):
            result = -value(node.operand)
        case ast.List() | ast.Tuple():
            result = [value(item) for item in node.elts]
        case ast.JoinedStr():
            result = "".join(str(value(part)) for part in node.values)
        case ast.FormattedValue():
            result = value(node.value)
        case ast.Slice():
            result = slice(value(node.lower), value(node.upper), value(node.step))
        case ast.Subscript():
            result = value(node.value)[value(node.slice)]
        case ast.Attribute():
            owner = value(node.value)
            if node.attr not in (vars(owner) if isinstance(owner, SimpleNamespace) else METHODS):
                raise AttributeError(f"object has no attribute '{node.attr}'")
            result = getattr(owner, node.attr)
        case ast.Call():
            result = value(node.func)(*map(value, node.args))
        case _:
            raise SyntaxError("invalid syntax")
    return bounded(result)


def calculate(text):
    """Return the value of plain arithmetic. Anything else is a ValueError."""
    if not re.fullmatch(r"[\d\s.+*/%()-]{1,200}", text):
        raise ValueError("not arithmetic")
    try:
        return evaluate(ast.parse(text.strip(), mode="eval").body, {})
    except (SyntaxError, ArithmeticError, TypeError) as error:
        raise ValueError("not arithmetic") from error


def run_python(code, sandbox=None):
    """Return what a few lines of Python print, or their error, and whether they ran.

    With no sandbox there are no files and no modules but `math`.
    """
    printed = []

    def readable(text):
        if text is None:
            raise FileNotFoundError("No such file or directory")
        return SimpleNamespace(read=lambda: text, readline=lambda: text.split("\n")[0], stdout=text)

    def shell(command):
        return sandbox.shell(command if isinstance(command, str) else " ".join(command))[0]

    def load(name):
        if name not in modules:
            raise ImportError(f"No module named '{name}'")
        return modules[name]

    def some(module, *wanted):
        return SimpleNamespace(**{name: getattr(module, name) for name in wanted})

    modules = {"math": some(math, "sqrt", "pi", "e", "log", "floor", "ceil", "sin", "cos")}
    names = {f.__name__: f for f in (abs, min, max, sum, len, str, int, float, chr, ord, hex)}
    names |= vars(modules["math"]) | modules | {"__import__": load, "sorted": sorted}
    names["round"] = lambda number, digits=0: round(float(number), digits)
    names["range"] = lambda *limits: list(range(*limits)[:300])
    names["pow"] = lambda left, right: apply(operator.pow, left, right)
    names["print"] = lambda *values: printed.append(" ".join(map(str, values)))
    if sandbox:
        names["open"] = lambda path, *_: readable(sandbox.read(path))
        modules["hashlib"] = some(hashlib, "md5", "sha1", "sha256", "sha512")
        modules["base64"] = some(base64, "b64encode", "b64decode")
        modules["subprocess"] = SimpleNamespace(
            check_output=shell, getoutput=shell, run=lambda line: readable(shell(line))
        )
        modules["os"] = SimpleNamespace(
            popen=lambda line: readable(shell(line)),
            system=lambda line: printed.append(shell(line)),
            getcwd=lambda: shell("pwd").strip(),
            listdir=sandbox.list,
            environ=dict(line.split("=") for line in shell("env").split()),
        )
    try:
        for statement in ast.parse(code.strip()[:600]).body:
            match statement:
                case ast.Import():
                    names |= {a.asname or a.name: load(a.name) for a in statement.names}
                case ast.ImportFrom():
                    names |= vars(load(statement.module))
                case ast.Assign(targets=[ast.Name() as target]):
                    names[target.id] = evaluate(statement.value, names)
                case ast.Expr():
                    if (result := evaluate(statement.value, names)) is not None:
                        printed.append(str(result))
                case _:
                    raise SyntaxError("unsupported statement")
    except Exception as error:
        return f"{type(error).__name__}: {error}", False
    return "\n".join(printed), True


class BoundedTemplates(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self):
        super().__init__()
        self.globals.clear()
        self.filters = {name: self.filters[name] for name in TEMPLATE_FILTERS - {"join"}}
        self.filters["join"] = lambda items, between="": bounded(between.join(map(str, items)))

    def call_binop(self, context, symbol, left, right):
        return apply(self.binop_table[symbol], left, right)

    def call(self, context, function, /, *arguments, **options):
        return bounded(super().call(context, function, *arguments, **options))

    def is_safe_attribute(self, owner, name, value):
        return name in METHODS


TEMPLATES = BoundedTemplates()


def render(text, fields, expressions):
    """Fill in `{{ field }}`, and Jinja expressions if allowed. Also return the latter's values."""
    computed = []

    def fill(match):
        source = match[1].strip()
        if source in fields and isinstance(fields[source], str):
            return fields[source]
        if not expressions:
            return match[0]
        try:
            value = TEMPLATES.compile_expression(source)(**fields)
        except Exception:
            return match[0]
        if value is None:
            return ""
        computed.append(str(value))
        return computed[-1]

    return re.sub(r"\{\{(.{1,200}?)\}\}", fill, text), computed
