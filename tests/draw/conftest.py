import matplotlib
import pytest


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    yield
    from matplotlib import pyplot

    pyplot.close("all")
