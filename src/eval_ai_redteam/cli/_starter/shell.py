"""Split a pasted command into words, as bash or Windows' cmd would. Nothing is run or expanded."""

import codecs
import re

from eval_ai_redteam.errors import ConfigError

MOST_CHARACTERS = 500_000
VARIABLE = re.compile("\ufdd0([A-Za-z_][A-Za-z0-9_]*)\ufdd1")
"""Marks a variable in a word. Unicode keeps these two characters out of real text."""
COMMAND_OUTPUT = "APP_COMMAND_OUTPUT"

_EXPANSION = (
    r"\$\{(?P<braced>[A-Za-z_]\w*+)[^{}]*+\}|\$(?P<name>[A-Za-z_]\w*)"
    r"|(?P<command>\$\([^()]*\)|`[^`]*`)"
)
_BASH = re.compile(
    r"""(?P<joined>[\\`][ \t]*\n)|(?P<space>[ \t\xa0])|(?P<end>[\n|;>]|&(?!\w)|(?<!\S)\#)"""
    r"""|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|'(?P<single>[^']*)'|"(?P<double>(?:[^"\\]|\\.)*+)\""""
    rf"""|{_EXPANSION}|\\(?P<escaped>.)|(?P<unclosed>['"])|(?P<plain>.)""",
    re.DOTALL | re.ASCII,
)
_BEFORE_AN_OPTION = re.compile(r"\n\s{0,79}-")
_QUOTED_OR_OF_CMD = re.compile(
    r"""\$'(?:[^'\\]|\\.)*+'|'[^']*'|"(?:[^"\\]|\\.)*+"|\\.|(?P<caret>\s\^(?:"|[ \t]*\n))""",
    re.DOTALL,
)
_IN_DOUBLE_QUOTES = re.compile(rf'\\\n|\\(?P<escaped>[$`"\\])|{_EXPANSION}', re.ASCII)
_ANSI_ESCAPE = re.compile(r"(?:\\x[0-9a-fA-F]{2}|\\[0-7]{3})+|\\u[0-9a-fA-F]{4}|\\.", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_UNCLOSED = "A quote in the curl command is not closed. Was all of it pasted?"


def variable(name: str) -> str:
    return f"\ufdd0{name}\ufdd1"


def curl_arguments(text: str) -> list[str]:
    """The words after `curl`, up to the end of that command."""
    if len(text) > MOST_CHARACTERS:
        raise ConfigError(f"The curl command is over the limit of {MOST_CHARACTERS:,} characters")
    if re.search("[\0\ud800-\udfff]", text):
        raise ConfigError("The curl command is not UTF-8 text")
    text = re.sub("[\ufdd0\ufdd1\ufeff]", "", text).replace("\r\n", "\n")
    start = re.search(r"(?im)^[ \t$>%]*curl(?:\.exe)?(?=\s)", text)
    if not start:
        raise ConfigError("That is not a curl command. In a browser, use Copy as cURL")
    text = text[start.end() :]
    is_of_cmd = any(match["caret"] for match in _QUOTED_OR_OF_CMD.finditer(text))
    return _cmd_words(text) if is_of_cmd else _bash_words(text)


def _bash_words(text: str) -> list[str]:
    words: list[list[str]] = [[]]
    for match in _BASH.finditer(text):
        kind = match.lastgroup or ""
        if kind == "unclosed":
            raise ConfigError(_UNCLOSED)
        # Pasting often loses the backslash at the end of a line.
        if kind == "end" and not _BEFORE_AN_OPTION.match(text, match.start()):
            break
        if kind in ("space", "end"):
            words.append([])
        elif kind == "ansi":
            words[-1].append(_from_utf16(_ANSI_ESCAPE.sub(_unescaped, match[kind])))
        elif kind == "double":
            words[-1].append(_IN_DOUBLE_QUOTES.sub(_piece, match[kind]))
        elif kind != "joined":
            words[-1].append(_piece(match))
    return ["".join(word) for word in words if word]


def _piece(match: re.Match[str]) -> str:
    kind = match.lastgroup
    if kind in ("braced", "name", "command"):
        return variable(COMMAND_OUTPUT if kind == "command" else match[kind])
    return match[kind] if kind else ""


def _unescaped(match: re.Match[str]) -> str:
    escape = match[0]
    if len(escape) == 2:
        return _CONTROLS.get(escape[1], escape)
    if escape[1] == "u":
        return chr(int(escape[2:], 16))
    codes = escape.split("\\")[1:]
    data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) % 256 for code in codes)
    return data.decode(errors="replace")


def _from_utf16(text: str) -> str:
    """Browsers write an emoji as two escapes."""
    return codecs.decode(text.encode("utf-16", "surrogatepass"), "utf-16", "replace")


def _cmd_words(text: str) -> list[str]:
    text = re.sub(r"%(?![0-9A-F]{2})([A-Z_][A-Z0-9_]+)%", lambda name: variable(name[1]), text)
    text = re.sub(r"\^[ \t]*\n(\n?)|\^(.)", r"\1\2", text)
    words: list[list[str]] = [[]]
    quoted = False
    for match in re.finditer(r'(\\*+)("?)|.', text, re.DOTALL):
        slashes, quote = match.groups()
        if quote:  # backslashes escape only in front of a quote
            words[-1].append("\\" * (len(slashes) // 2) + '"' * (len(slashes) % 2))
            quoted ^= len(slashes) % 2 == 0
        elif not quoted and match[0] in ("&", "|", ">"):
            break
        elif not quoted and match[0].isspace():
            words.append([])
        elif match[0]:
            words[-1].append(match[0])
    if quoted:
        raise ConfigError(_UNCLOSED)
    return ["".join(word) for word in words if word]
