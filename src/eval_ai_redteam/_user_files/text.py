"""Reading a file that a user wrote, as text."""

import os

from eval_ai_redteam.errors import ConfigError

FilePath = str | os.PathLike[str]
_BINARY = {b"PAR1\x15": "a Parquet file", b"ARROW1\0": "an Arrow file", b"\x1f\x8b": "compressed"}


def read_text(
    path: FilePath, most_bytes: int, most_lines: int | None = None, how_to_save: str = ""
) -> str:
    """With no BOM, and `\\n` for every line ending. Any fault is a `ConfigError`."""
    try:
        with open(path, "rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    lines = max(data.count(b"\n"), data.count(b"\r"))
    if len(data) > most_bytes or (most_lines and lines > most_lines):
        of_lines = f" and {most_lines:,} lines. Split it" if most_lines else ""
        limit = f"{most_bytes // 10**6} MB{of_lines}"
        raise ConfigError(f"{path}: The file is over the limit of {limit}")
    if kind := next((name for start, name in _BINARY.items() if data.startswith(start)), None):
        raise ConfigError(f"{path}: This is {kind}. Save it as UTF-8 text {how_to_save}".rstrip())
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"This is not UTF-8 text. Save it as UTF-8 {how_to_save}".rstrip()
        raise ConfigError(f"{path}:{line}: {cause}") from None
