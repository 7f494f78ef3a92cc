import os

import pytest


@pytest.fixture
def real_model_url():
    url = os.environ.get("REDTEAM_TEST_MODEL_URL")
    if not url:
        pytest.skip("needs scripts/real-model/serve, with its URL in REDTEAM_TEST_MODEL_URL")
    return url
