import os

import pytest

from tests.lab import Lab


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
