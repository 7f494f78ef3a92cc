"""The whole suite runs in parallel, without its heavy tests. A named file or folder runs whole."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import Lab

TESTS = Path(__file__).resolve().parent
LEFT_OUT = (
    "The heavy tests were left out: frameworks' own servers, a real model, most of those with"
    " a browser or a cluster, and the longest campaigns. Run them with --heavy, or with .ci/run."
)
MOST_WORKERS = 8


def pytest_addoption(parser):
    parser.addoption("--heavy", action="store_true", help="run the tests marked heavy too")


def is_whole_suite(config):
    return any(TESTS.is_relative_to(Path(path).resolve()) for path in config.args)


def leaves_heavy_out(config):
    return is_whole_suite(config) and not (config.option.heavy or config.option.markexpr)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """As `addopts`, `-n` would slow a single file down, and fail where xdist is not loaded."""
    option = config.option
    is_open = getattr(option, "numprocesses", 0) is None and not hasattr(config, "workerinput")
    if is_open and is_whole_suite(config) and not (option.usepdb or option.capture == "no"):
        # Many tests wait on a socket or a timer, but a page's timers need a core that is free.
        option.numprocesses = min((os.cpu_count() or 1) + (not option.heavy), MOST_WORKERS)
    if getattr(option, "dist", None) == "no" and option.numprocesses:
        option.dist, option.loadscopereorder = "loadfile", False  # a file shares its fixtures


def pytest_configure():
    # Otherwise each Python that a test starts would compile the package again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # A busy machine is no fault of the code.
    settings.register_profile(
        "untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow]
    )
    settings.load_profile("untimed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.parent.name == "real_servers":
            item.add_marker("heavy")
    if leaves_heavy_out(config):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("heavy")])
        items[:] = [item for item in items if not item.get_closest_marker("heavy")]


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through all the tests and their imports


def pytest_terminal_summary(config, terminalreporter):
    if leaves_heavy_out(config):
        terminalreporter.write_line(LEFT_OUT, yellow=True)


@pytest.fixture
def lab(tmp_path):
    made = Lab(tmp_path)
    yield made
    for server in made.servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def real_model_url():
    url = os.environ.get("REDTEAM_TEST_MODEL_URL")
    if not url:
        pytest.skip("needs scripts/real-model/serve, with its URL in REDTEAM_TEST_MODEL_URL")
    return url
