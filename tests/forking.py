"""Run the `redteam` command in a fork of a process that has already imported everything.

Most of a short command's time goes on imports. The fork still has a folder, an environment, an
output and an exit code of its own. To test start-up, exit, signals or pipes, use `subprocess`.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

SECONDS = 200
_one_at_a_time = threading.Lock()


def _settings_of_python(env):
    return {name: env[name] for name in env if name.startswith("PYTHON")}


_USUAL_SETTINGS = _settings_of_python(os.environ)
_USUAL_SETTINGS.pop("PYTHONDONTWRITEBYTECODE", None)  # as conftest.py does


def redteam(words, folder, env=None):
    """Gives what `subprocess.run` would. `env` is added to the environment."""
    words, env = [*map(str, words)], os.environ | (env or {})
    # Python reads its settings as it starts, and macOS's own libraries don't survive a fork.
    if _settings_of_python(env) != _USUAL_SETTINGS or sys.platform != "linux":
        command = [sys.executable, "-m", "eval_ai_redteam", *words]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, cwd=folder, env=env, timeout=SECONDS, **options)
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        parent, outputs = _parent(), [f"{scratch}/out", f"{scratch}/err"]
        try:
            print(json.dumps([words, str(folder), env, outputs]), file=parent.stdin, flush=True)
            code = int(parent.stdout.readline())
        except BaseException:  # its late answer would be taken for the next command's
            _parent.cache_clear()
            raise
        return subprocess.CompletedProcess(words, code, *(Path(f).read_text() for f in outputs))


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    parent = subprocess.Popen([sys.executable, "-P", __file__], **pipes)
    atexit.register(parent.communicate)
    return parent


def _warm_up():
    import openai.resources.chat  # noqa: F401

    import eval_ai_redteam
    from eval_ai_redteam.config._sections import Section
    from eval_ai_redteam.types._record import Record

    for module in pkgutil.walk_packages(eval_ai_redteam.__path__, "eval_ai_redteam."):
        is_rare = ("__main__", "mcp", "distributed", "browser", "traces", "anthropic", "pytest")
        if not any(word in module.name for word in is_rare):
            importlib.import_module(module.name)
    for model in (models := [Record, Section]):
        model.model_rebuild()
        models += model.__subclasses__()
    gc.freeze()


def _fork_for_each_line():
    """Returns only in a fork."""
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become(words, folder, env, outputs):
    from eval_ai_redteam.cli import main

    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["redteam", *words]
    signal.alarm(SECONDS)
    try:
        main()
    except SystemExit as ending:
        # All that Python does at exit, except to free every module, which is half of the time.
        threading._shutdown()
        atexit._run_exitfuncs()
        gc.collect()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        os._exit(ending.code or 0)


if __name__ == "__main__":
    _warm_up()
    _become(*_fork_for_each_line())
