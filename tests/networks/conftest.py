import pytest

import gcbackend as gcb


@pytest.fixture
def reference():
    with gcb.device("reference") as device:
        yield device
