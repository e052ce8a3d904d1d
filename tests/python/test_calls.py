import copy
import ctypes
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from common import ADD, floats, run_python

import finetile as ft

add = ft.compile(ADD, "vectorize(Li)")
a, b = floats(37), floats(37)[::-1].copy()


def test_sizes_are_inferred_and_outputs_allocated():
    for y in [add(a, b), add(37, a, b), add(b=b, a=a), add(a, b, n=37), add(None, a, b, None)]:
        assert y.dtype == np.float32 and y.flags.writeable and np.array_equal(y, a + b)
    assert add(a[:0], b[:0]).shape == (0,)


def test_nothing_is_copied():
    whole = np.zeros(50, np.float32)
    part = whole[3:40]
    assert add(a, b, part) is part
    assert np.array_equal(whole[3:40], a + b)
    assert np.array_equal(add(part, b, y=part), a + b + b)


def test_scalars_and_results():
    k = ft.compile("""
      double f(int steps, int n, float scale, bool negate, const int x[n], int m, long y[m]) {
        for (int i = 0; i < m; i++) y[i] = steps * x[i % n];
        return negate ? -scale : scale;
      }""")
    x = np.arange(3, dtype=np.int32)
    result, y = k(2, 0.5, True, x, 4)
    assert result == -0.5 and y.tolist() == [0, 2, 4, 0]
    assert k(np.int8(2), np.float32(3), np.False_, x, y)[0] == 3
    assert k(2, 3, 1, 0, x, 1)[1].tolist() == [0]
    assert ft.compile("uint64_t f(uint64_t x) { return x; }")(2**64 - 1) == 2**64 - 1
    assert ft.compile("void f(void) {}")() is None


def test_null_and_structs():
    k = ft.compile("float f(const float *x) { return x ? x[0] : -1; }")
    assert (k(a), k(ctypes.c_void_p())) == (a[0], -1)
    k = ft.compile("struct p { float x, y; }; float f(const struct p *p) { return p->y; }")
    assert k(a[:2]) == a[1]


def test_read_only_arrays_are_only_read():
    frozen = a.copy()
    frozen.flags.writeable = False
    assert np.array_equal(add(frozen, b), a + b)
    with pytest.raises(ft.InvalidError, match="`y` is read-only"):
        add(a, b, frozen)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((a, b[:5]), r"`b` has the shape \(5,\), but is declared as b\[n\], where n = 37"),
        ((a, b.astype(float)), "`b` has the type float64"),
        ((a[::2], b[::2]), "`a` has the strides"),
        ((a,), "`b` is missing"),
        ((a, [1.0]), "`b` cannot be passed: a list"),
        ((a, b.astype(">f4")), "`b` cannot be passed"),
        ((2**70, a, b), "`n` cannot be passed"),
        ((1.5, a, b), "cannot take the float"),
    ],
)
def test_refusals(args, words):
    with pytest.raises(ft.InvalidError, match=words):
        add(*args)
    assert np.array_equal(add(a, b), a + b)


def test_arguments_that_do_not_fit_the_signature():
    for args, keywords in [((a,) * 5, {}), ((a, b), {"c": a}), ((a, b), {"a": a})]:
        with pytest.raises(TypeError, match="add"):
            add(*args, **keywords)


def test_a_failed_call_has_its_place():
    k = ft.compile("float f(int n, const float x[n], int i) {\n return x[i]; }", check_bounds=True)
    with pytest.raises(ft.Error) as caught:
        k(a, 37)
    assert (caught.value.status, caught.value.line) == ("out of bounds", 2)


def test_arguments_are_released_and_outputs_outlive_the_kernel():
    k, x = ft.compile(ADD), a.copy()
    y, watch = k(x, x), weakref.ref(x)
    del k, x
    gc.collect()
    assert watch() is None and np.array_equal(y, a + a)


def test_a_deep_copy_shares_the_kernel():
    assert copy.deepcopy({"kernel": add})["kernel"] is add


def test_memory_goes_back():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    big = np.ones(1 << 18, np.float32)
    before = resident()
    for _ in range(200):
        add(big, big)
    assert resident() - before < 40 << 20


def test_the_gil_is_released():
    # The kernel spins until Python changes the flag, or for a few seconds if Python cannot run.
    usleep = ctypes.CDLL(None).usleep
    source = """
      int usleep(unsigned);
      int wait_for(int flags[2]) {
        flags[0] = 1;
        for (int i = 0; i < 5000 && !flags[1]; i++) usleep(1000);
        return flags[1];
      }"""
    k = ft.compile(ft.parse(source, outside={"usleep": usleep}))
    flags = np.zeros(2, np.int32)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(k, flags)
        while not flags[0]:
            time.sleep(0.001)
        flags[1] = 1
        assert waiting.result()[0] == 1


def test_threads_share_a_program_and_a_kernel():
    start = threading.Barrier(4)

    def work(k):
        start.wait()
        own = ft.compile(add.program, f"split(Li, {k + 2})")
        x = np.full(1000 + k, k, np.float32)
        return all((f(x, x) == 2 * k).all() for f in [add, own] * 100)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


def test_pytorch_is_not_imported():
    assert run_python("-c", "import finetile, sys; print('torch' in sys.modules)") == "False\n"


class OldArray:
    """Lends memory as before DLPack 1.0, which had no way to say "read-only"."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self):
        return self.array.__dlpack__()


class OldWritableArray(OldArray):
    @property
    def __array_interface__(self):
        return self.array.__array_interface__


class FrozenArray(OldArray):
    """Its capsule could say "read-only", but only its array interface does."""

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    @property
    def __array_interface__(self):
        return self.array.__array_interface__ | {"data": (self.array.ctypes.data, True)}


def test_an_array_is_written_only_if_it_says_that_it_may_be():
    add, x, y = ft.compile(ADD), np.ones(3, np.float32), np.zeros(3, np.float32)
    for immutable in OldArray, FrozenArray:
        with pytest.raises(ft.InvalidError, match=r"`y`.*may be immutable"):
            add(x, x, immutable(y))
    assert y.tolist() == [0, 0, 0]
    add(OldArray(x), x, OldWritableArray(y))
    assert y.tolist() == [2, 2, 2]


class Buffer(ctypes.Structure):  # Py_buffer
    _fields_ = (
        ("start", ctypes.c_void_p * 4),
        ("readonly", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("format", ctypes.c_char_p),
        ("shape", ctypes.POINTER(ctypes.c_ssize_t)),
        ("strides", ctypes.POINTER(ctypes.c_ssize_t)),
        ("end", ctypes.c_void_p * 2),
    )


def test_an_output_lends_the_buffer_that_is_asked_for():
    strides, with_format, column_major = 0x18, 0x4, 0x58
    y = ft.compile("void f(float y[2][3]) { y[0][0] = 1; }")()
    owner, view = ctypes.py_object(y.base.obj), Buffer()
    for flags in strides, strides | with_format:
        ctypes.pythonapi.PyObject_GetBuffer(owner, ctypes.byref(view), flags)
        assert (view.ndim, view.shape[:2], view.strides[:2]) == (2, [2, 3], [12, 4])
        ctypes.pythonapi.PyBuffer_Release(ctypes.byref(view))
    with pytest.raises(BufferError, match="row-major"):
        ctypes.pythonapi.PyObject_GetBuffer(owner, ctypes.byref(view), column_major)
