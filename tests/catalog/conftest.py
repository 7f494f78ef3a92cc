import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def catalog():
    path = Path(__file__).parents[3] / "shared" / "catalog.json"
    if not path.exists():
        pytest.skip("../shared/catalog.json is absent")
    return json.loads(path.read_text(encoding="utf-8"))
