import pytest

import gcbackend as gcb


@pytest.fixture(params=["shader", "numpy"])
def either(request, gpu):
    """A GPU or the reference. Limits do not affect a formula, and each set compiles anew."""
    with gpu if request.param == "shader" else gcb.device("reference") as device:
        yield device
