import pytest

from tests.support.machines import KEY, Temporal, joining


@pytest.fixture
def temporal():
    with Temporal() as server:
        yield server


@pytest.fixture
def join(tmp_path, temporal, hive):
    hive.environ |= {"HIVE_POOL_KEY": KEY, "HIVE_MAX_SILENCE": "6"}
    with joining(tmp_path, temporal) as start:
        yield start
