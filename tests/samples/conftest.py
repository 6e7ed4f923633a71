import pytest

from tests.support import MODES


@pytest.fixture(params=MODES)
def mode(request):
    return request.param
