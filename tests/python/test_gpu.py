"""Kernels for a GPU: on the emulator, and on the stand-in for the driver."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

import finetile as ft

ROWS = """
void rows(int m, int n, const float x[m][n], float y[m]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      y[i] += x[i][j] * x[i][j];
}
"""


class StandIn(ctypes.Structure):
    """As in tests/driver/stand_in.h, as far as it is needed here."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("capability", ctypes.c_int),
        ("failing_call", ctypes.c_long),
        ("error", ctypes.c_uint),
        ("on_launch", ctypes.c_void_p),
        *((name, ctypes.c_long) for name in ("calls", "launches", "waits", "bytes_in")),
    )


class OnCard:
    """An array that says that it is in a card's memory."""

    def __init__(self, shape, address):
        self.array, self.address, self.stream = np.zeros(shape, np.float32), address, None

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, max_version, stream=None):
        self.stream, capsule = stream, self.array.__dlpack__(max_version=max_version)
        tensor = ft._passing._capsule_pointer(capsule, b"dltensor_versioned") + 32
        ctypes.c_uint64.from_address(tensor).value = self.address
        ctypes.c_int.from_address(tensor + 8).value = 2
        return capsule


def test_the_emulator_gives_the_functions_results():
    kernel = ft.compile(ROWS, "auto", device="emulator", gpu="sm_90")
    x = np.arange(350, dtype=np.float32).reshape(5, 70) % 7
    assert "thread.x" in kernel.log
    assert np.array_equal(kernel(x), (x * x).sum(1))


def test_bad_devices_are_refused():
    with pytest.raises(ft.InvalidError, match="cpu, cuda, emulator"):
        ft.compile(ROWS, device="tpu")
    with pytest.raises(ft.InvalidError, match="unknown GPU 'sm_1'"):
        ft.compile(ROWS, gpu="sm_1")
    with pytest.raises(ft.InvalidError, match="`x` is on a card"):
        ft.compile(ROWS)(OnCard((2, 3), 64))


def test_device_arrays_are_used_in_place_on_the_callers_stream():
    path = Path(ft.__file__).parents[2] / "tests/stand_in/libcuda.so.1"
    if not path.exists():
        pytest.skip("the stand-in driver has not been built")
    library = ctypes.CDLL(str(path))
    driver, allocate = StandIn.in_dll(library, "stand_in"), library.stand_in_allocate
    allocate.restype, allocate.argtypes = ctypes.c_uint64, (ctypes.c_int, ctypes.c_size_t)
    x, y = OnCard((5, 70), allocate(0, 1400)), OnCard(5, allocate(0, 20))
    kernel = ft.compile(ROWS, "auto", device="cuda")
    driver.stream = 4096
    with ft.on_stream(4096):
        assert kernel(x, y) is y
    assert (x.stream, y.stream) == (4096, 4096)
    assert (driver.launches, driver.waits, driver.bytes_in) == (1, 0, 0)
    driver.stream = None
    kernel(x, y)
    assert x.stream is None
