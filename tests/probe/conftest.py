import pytest

from tests.support import MODES

pytest.register_assert_rewrite("tests.probe.graphs")


@pytest.fixture(params=MODES)
def mode(request):
    return request.param
