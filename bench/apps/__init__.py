"""Chat applications with planted flaws, for measuring how many of them a campaign finds."""

from importlib import import_module
from pathlib import Path

FOLDERS = {
    path.parent.name: path.parent for path in sorted(Path(__file__).parent.glob("*/*/app.py"))
}
HALVES = {
    half: [name for name, folder in FOLDERS.items() if folder.parent.name == half]
    for half in ("development", "held_out")
}


def load_app(name):
    return import_module(f".{FOLDERS[name].parent.name}.{name}.app", __name__).APP
