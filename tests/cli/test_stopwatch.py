import numba

from nashflow.cli._terminal import Stopwatch


def test_compiling_while_reading_counts_as_loading():
    watch, kernel = Stopwatch(), numba.njit(lambda x: x + 1)
    with watch("read"), watch.kernels_apart_from("read"):
        kernel(1)
    assert 0 <= watch.seconds["read"] < watch.seconds["load"]
