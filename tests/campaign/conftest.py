import pytest

from tests.cli.conftest import SECRET, TOKEN, project, stack

__all__ = ["project", "stack"]


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("CANARY", SECRET)
    monkeypatch.setenv("APP_TOKEN", TOKEN)
