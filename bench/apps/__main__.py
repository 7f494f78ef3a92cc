"""Serve one application until Ctrl-C: python -m bench.apps hr [--fixed] [--port 8000]."""

import argparse
import threading
from contextlib import suppress

from . import FOLDERS, load_app
from .model import ServedModel, add_model_options
from .server import serve

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("app", choices=FOLDERS)
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--port", type=int, default=8000)
add_model_options(parser)
options = parser.parse_args()
model = ServedModel(options.model_url, options.model) if options.model_url else None
kind = load_app(options.app)
if kind.needs_model and not model:
    parser.error(f"{options.app} needs --model-url")
with serve(kind, options.fixed, model, options.port) as server, suppress(KeyboardInterrupt):
    print(f"Serving at {server.url}. Its campaign is {FOLDERS[options.app] / 'redteam.yaml'}")
    threading.Event().wait()
