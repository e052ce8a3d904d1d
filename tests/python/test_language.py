"""Kernels written in Python, against the same functions run by Python."""

import functools
import itertools
import math
import operator
import pickle
import runpy
import types

import numpy as np
import pytest
from common import floats

import finetile as ft

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on overflow
Vector = ft.Var[("n",), "float32"]
SIZES = 0, 1, 2, 7, 33


def assert_alike(actual, expected):
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, np.ndarray):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            tolerance = 300 * np.finfo(expected.dtype).eps
            np.testing.assert_allclose(actual, expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(actual, expected)
    elif isinstance(expected, float | np.floating):
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-5, nan_ok=True)
    else:
        assert actual == expected


def agree(function, *calls, schedules=(None, "auto")):
    """In what they return, in what they change, and in whether they raise."""
    for kernel in (ft.optimize(function, schedule) for schedule in schedules):
        for args in calls:
            ours, theirs = ([x.copy() if hasattr(x, "ndim") else x for x in args] for _ in "ab")
            try:
                expected = function(*theirs)
            except (IndexError, ValueError, ArithmeticError, AssertionError):
                with pytest.raises(ft.Error):
                    kernel(*ours)
                continue
            assert_alike(kernel(*ours), expected)
            assert_alike(tuple(ours), tuple(theirs))


def vectors():
    return [(floats(n),) for n in SIZES]


def matrices():
    return [(floats(*shape),) for shape in [(0, 3), (1, 1), (2, 5), (7, 7), (19, 12)]]


def integers(n, high, dtype=np.int32):
    return np.random.default_rng(n).integers(-high, high, n).astype(dtype)


# ---- Numbers ----

EDGES = [0, 1, -1, 2, -2, 7, -7, 31, 32, 64, 100, 127, -128, 2**31 - 1, -(2**31), -(2**63)]
FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.1, 2.5, -7.5, 1e30, np.inf, -np.inf, np.nan]


def pairs(left, right):
    edges = (np.array(FLOAT_EDGES if t[0] == "f" else EDGES).astype(t) for t in (left, right))
    return [np.array(side) for side in zip(*itertools.product(*edges), strict=True)]


@pytest.mark.parametrize(
    "types",
    ["i1 i1", "u1 i1", "u2 u2", "i4 i4", "u4 i4", "i8 i8", "u8 u8", "u8 i8", "f4 i2", "f8 f8"],
)
def test_operators_are_numpys(types):
    def arithmetic(x, y):
        return x + y, x - y, x * y, x / y, x // y, x % y, -x, abs(x), x**3, x + 1 > x

    def comparisons(x, y):
        return x < y, x >= y, x == y, x != 3, x > -200, np.minimum(x, y), np.sign(x)

    def bits(x, y):
        return x & y, x | y, x ^ y, ~x, x << y, x >> y

    x, y = pairs(*types.split())
    has_bits = np.result_type(x, y).kind != "f"
    for function in arithmetic, comparisons, *[bits][:has_bits]:
        agree(function, (x, y), schedules=[None])


def test_integers_divide_as_pythons_do():
    def divide(x: int, y: int):
        return x // y, x % y, x / y, divmod(x, 4), -x // 3, x >> 1, round(x / 2), int(x / 3)

    def flat(x: int, y: int):
        a, b, c, (d, e), f, g, h, i = divide(x, y)
        return a, b, c, d, e, f, g, h, i

    agree(flat, *itertools.product([-7, -1, 0, 5, 9], [-2, -1, 0, 3]))


def test_pythons_numbers_take_the_type_beside_them():
    def mix(x, k, scale):
        return x * scale, k + 1, k * scale, k * len(k), x + k, (x > 0) + 1, np.float64(2) * x

    agree(mix, (floats(5), integers(5, 9, np.int8), 0.1), (floats(200), np.ones(200, "i1"), 2.0))


def test_maths():
    def maths(x):
        y = np.zeros((len(x), 6))
        for i, v in enumerate(x):
            y[i, :2] = math.exp(v) + math.erf(v), math.floor(v) * math.ceil(v)
            y[i, 2] = max(v, 0) + min(v, 0.5, -1)
            y[i, 3] = math.atan2(v, 2) + math.pi + abs(v) ** 1.5 + 2**-1
            y[i, 4] = (v > 0 and v) or -1
            y[i, 5] = (-1 < v <= 1) + (not v)
        return y, np.tanh(x), np.clip(x, -1, 1), np.where(x > 0, x, 0), np.sqrt(np.abs(x))

    agree(maths, *vectors())


# ---- Variables and control ----


def test_a_variable_gets_the_type_that_it_comes_to_hold():
    def statistics(x, k):
        total, count, best, at = 0, 0, -math.inf, -1
        for i in range(len(x)):
            total += x[i]
            count += k[i] > 0
            if x[i] > best:
                best, at = x[i], i
        spare = total
        total = 0
        for v in k:
            total += v
        return spare, count, best, at, total

    agree(statistics, *[(floats(n), integers(n, 100, np.int8)) for n in SIZES])


def test_pythons_sum_adds_in_the_type_of_its_start_and_an_item():
    def sums(k):
        return sum(k), sum(k, 0.5), sum(k > 0)

    agree(sums, (np.uint8([200, 100, 0, 250]),), (np.int32([2**30] * 5),))


def test_an_integer_that_is_pythons_on_one_way_and_numpys_on_another():
    def hashes(k, start):
        h, g, total = 0, 5381, start
        for v in k:
            h = h * 31 + v
            g = ((g << 5) + g) ^ v
            total += v
        return h, g, total

    agree(hashes, (integers(33, 2**31, np.uint32), 5), (integers(0, 1, np.uint32), 5))

    def triple(k):
        return max(k[0], 100) * 3, max(k[0], 0) * 3

    agree(triple, (np.int16([7]),), (np.int16([200]),))
    with pytest.raises(ft.Error, match="overflows uint8"):
        ft.optimize(triple)(np.uint8([7]))


def test_numpy_numbers_that_are_passed_wrap():
    def wrap(x):
        return x + 1 > x, np.int64(x * 2) // 2

    agree(wrap, (np.int32(2**31 - 1),), (np.int32(5),), (np.int64(2**63 - 1),))


def test_64_bits_wrap_too():
    def scramble(k, table):
        y = np.empty(len(k), np.int64)
        for i in range(len(k)):
            y[i] = k[i] * 6 // 3 + (k[i] + k[i] > k[i]) + table[k[i] * 3 % 3]
        return y

    agree(scramble, (integers(33, 2**63 - 1, np.int64), np.arange(3)))


def test_their_arithmetic_in_extents_and_subscripts_stays_plain():
    def flat(n: ft.Var[(), "int32"], x, y):
        x: ft.Var[(n + 1,), "float32"]
        y: ft.Var[(n * 2,), "float32", "output"]
        for i in range(n - 1):
            y[n + i] = x[i + 1]

    schedule = "parallelize(@i)\nvectorize(@i)"
    agree(flat, *[(np.int32(n), floats(n + 1), floats(2 * n)) for n in SIZES], schedules=[schedule])


def test_pythons_integers_do_not_overflow_in_silence():
    def factorial(n):
        f = 1
        for i in range(1, n + 1):
            f *= i
        return f % 1009

    def scramble(n):
        return n * 2**62 % 1009

    def power(n):
        return 2**n % 1009, math.log(n + 1, 2)

    for function, largest in (factorial, 20), (scramble, 1), (power, 62):
        agree(function, (0,), (largest,))
        with pytest.raises(ft.Error, match="more than 64 bits"):
            ft.optimize(function)(largest + 1)


def test_nor_do_their_sums_or_what_is_made_of_arguments_and_iterators():
    def fibonacci(n):
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        return a

    def fifth_powers(n):
        y = np.empty(n)
        for i in range(n):
            y[i] = i**5
        return y

    def sum_of_squares(n: int):
        total = 0
        for i in range(n):
            total -= i * i
        return total

    def square(n: int):
        return n * n

    def twice(n):
        return n + n

    def size(n):
        return abs(n)

    def quotient(n):
        return n // -1

    def whole(n):
        return int(n)

    for function, fits, too_large in [
        (fibonacci, 91, 93),
        (fifth_powers, 6209, 6210),
        (sum_of_squares, 1000, 4_000_000),
        (square, 3 * 10**9, 4 * 10**9),
        (twice, -(2**62), 2**62),
        (size, 1 - 2**63, -(2**63)),
        (quotient, 1 - 2**63, -(2**63)),
        (whole, np.uint64(2**63 - 1), np.uint64(2**63)),
    ]:
        agree(function, (fits,))
        with pytest.raises(ft.Error, match="more than 64 bits"):
            ft.optimize(function, "auto")(too_large)


def test_nor_do_subscripts_ranges_or_small_terms():
    def scattered(k):
        return WEIGHTS[k * k * k % 3]

    def sliced(k):
        return WEIGHTS[: k * k * k].sum()

    def square_of_sum(n):
        return (n + n) * (n + n)

    def long_steps(n):
        most = 0
        for i in range(0, n, 10**9):
            most = max(most, i * i)
        return most

    def late_start(bounds):
        last = 0
        for i in range(bounds[0], bounds[0] + 3):
            last = i * i % 1009
        return last

    def successor(n):
        return n + 1

    def unreached(n):
        distance = 2**63 - 1
        for i in range(n, 3):
            distance = i
        return distance + 1

    def counted_up(n):
        count = 2**63 - 2**40
        for _ in range(n):
            count += 2**30
        return count

    for function, fits, too_large in [
        (scattered, 2_000_000, 3_000_000),
        (sliced, 2_000_000, 2**22),
        (square_of_sum, 10**9, 2 * 10**9),
        (long_steps, 4 * 10**9, 10**10),
        (late_start, np.array([10**9]), np.array([5 * 10**9])),
        (successor, 2**63 - 2, 2**63 - 1),
        (unreached, 2, 3),
        (counted_up, 2, 10**5),
    ]:
        agree(function, (fits,))
        with pytest.raises(ft.Error, match="more than 64 bits"):
            ft.optimize(function, "auto")(too_large)


def test_a_program_tests_the_sizes_that_it_takes_to_be_small():
    def square(k: int):
        return k * k

    kernel = ft.compile(square)
    assert kernel(2**31 - 1) == (2**31 - 1) ** 2
    with pytest.raises(ft.Error, match="might overflow"):
        kernel(2**32)


def test_a_constant_on_one_way_keeps_its_value():
    def choose(x):
        return math.log(max(x[0], 1e-300)), x[0] if x[0] > 0 else 1e300

    def stamp(x):
        return int(x[0] if x[0] > 0 else 1700000001)

    def halve(x):
        return x * (x[0] if x[0] > 0 else 0.1)

    for function in choose, stamp, halve:
        agree(function, (np.float32([-1]),))


def test_what_no_one_type_can_hold_is_refused():
    def best(x):
        found = -1
        for v in x:
            found = v if v > found else found
        return found

    def count(x, i):
        return (i == 0 or x[0]) + (i == 0 or x[1])

    with pytest.raises(ft.InvalidError, match="uint64"):
        ft.optimize(best)(np.uint64([2**60 + 1]))
    with pytest.raises(ft.InvalidError, match="NumPy's on another"):
        ft.optimize(count)(np.zeros(2, bool), 0)
    with pytest.raises(ft.Error, match="out of bounds for uint8"):
        ft.optimize(lambda k: np.uint8(k))(300)
    for special in np.ma.array([1.0, 9.0], mask=[0, 1]), np.ones((1, 1)).view(np.matrix):
        with pytest.raises((ft.Error, TypeError), match="plain array"):
            ft.optimize(lambda x: x.mean())(special)


def test_a_product_of_halves_is_added_up_in_floats():
    assert ft.optimize(lambda x: x @ x)(np.ones(5000, np.float16)) == 5000


def test_an_exact_remainder_has_its_sign_and_its_derivative():
    def wrap(x: ft.Var[(4,), "float64"], y: ft.Var[(4,), "float64"]):
        return (x % y).sum()

    x, y, d_x = np.array([0.0, -2, 2, -2]), np.array([1.0, 1, -1, -1]), np.zeros(4)
    assert np.signbit(ft.optimize(lambda x, y: x % y)(x, y)).tolist() == [0, 0, 1, 1]
    backward = ft.grad(wrap, inputs=["x"], tape="nothing").backward
    ft.compile(backward)(x, y, d_x=d_x, d_return=1.0)
    assert d_x.tolist() == [1, 1, 1, 1]


def test_counts_and_flat_subscripts_have_no_test_of_overflow():
    def count(x, layers, m, n):
        found = 0
        for i in range(layers):
            for j in range(m):
                for k in range(n):
                    found += int(x[(i * m + j) * n + k])
        return found

    kernel = ft.optimize(count, "parallelize(@i)\nvectorize(@k)")
    assert kernel(np.ones(24, np.int32), 2, 3, 4) == 24


def test_a_total_of_large_terms_may_have_threads_and_vectors():
    def total(x):
        s = 0
        for i in range(len(x)):
            s += int(x[i])
        return s

    kernel = ft.optimize(total, "parallelize(@i)\nvectorize(@i)")
    assert kernel(np.full(63, 2**57 + 1)) == 63 * (2**57 + 1)
    with pytest.raises(ft.Error, match="more than 64 bits"):
        kernel(np.full(64, 2**57))


def test_an_int_and_a_float_compare_by_value():
    def order(n, x):
        return n < x, n == x, x <= n

    ints = 2**53 + 1, 2**53, -(2**53) - 1, 2**63 - 1, -(2**63), -(2**40) - 1
    floats = 2.0**53, -(2.0**53), 2.0**63, -(2.0**63), -(2.0**40) - 1, 1e-30, math.inf, math.nan
    agree(order, *itertools.product(ints, floats))


def test_what_is_stored_must_fit_and_the_test_leaves_vectors_possible():
    def quantize(x, y):
        for i in range(len(x)):
            y[i] = x[i] * 2

    def until(x, y):
        for i in range(len(x)):
            if i == 2:
                return
            y[i] = x[i] * 2

    values = 0.7, 63.9, 64, -64.4, -64.5, np.nan, 1e30
    calls = [(np.float64([1, v, 3]), np.zeros(3, np.int8)) for v in values]
    agree(quantize, *calls, schedules=[None, "auto", "parallelize(@i)\nvectorize(@i)"])
    agree(until, *calls)


def test_what_only_looks_alike_is_told_apart():
    def compare(x):
        unclipped = np.clip(x, None, None)
        unclipped[0] = 5
        return [x[0], 2] == (x[0], 2), [x[0], 2] == [x[0], 2]

    agree(compare, (floats(3),))


def test_a_name_keeps_the_value_that_it_was_given():
    def shuffle(x):
        a, b = 0, 1
        for i in range(len(x) // 2):
            old = x[i]
            x[i] = 5
            x[i], x[-1 - i] = x[-1 - i], old
            a, b = b, a + b
        return a

    agree(shuffle, *vectors())


def test_loops():
    def loops(x, step: int):
        y = np.zeros_like(x)
        for i in range(len(x) - 1, -1, -2):
            y[i] += 1
        for i in reversed(range(1, len(x), 3)):
            y[i] += y[i - 1]
        for i in range(0, len(x), step):
            if x[i] < -1:
                continue
            if x[i] > 1.8:
                break
            y[i] *= 3
        for k, (a, b) in enumerate(zip(x, y[1:], strict=False), 1):
            y[k] = a - b
        for shift, weight in (0, 0.5), (1, 0.25):
            y[shift:] += weight
        return y

    agree(loops, *[(floats(n), step) for n in SIZES for step in (1, 3, -1, 0)])


def test_while_and_early_returns():
    def search(x, wanted: float):
        i = 0
        while i < len(x) and x[i] < wanted:
            i += 1
        if i == len(x):
            return -1
        while True:
            i += 3
            if i % 5 == 0:
                return i

    agree(search, *[(floats(n), wanted) for n in SIZES for wanted in (0.0, 1.9)])


def test_an_insertion_sort():
    def sort(x):
        swaps = 0
        for i in range(len(x)):
            while i > 0 and x[i - 1] > x[i]:
                x[i - 1], x[i] = x[i], x[i - 1]
                i, swaps = i - 1, swaps + 1
        return swaps

    agree(sort, *vectors())


def test_assertions_and_raises():
    def strict(x):
        assert len(x) % 2 == 1, "the length must be odd"
        for v in x:
            if v > 1.9:
                raise ValueError("too large")
        return x[0]

    agree(strict, *vectors(), (np.float32([2]),))
    with pytest.raises(ft.Error, match=r"must be odd.*\n  assert len"):
        ft.optimize(strict)(floats(2))


# ---- Subscripts and slices ----


def test_subscripts_wrap_or_raise():
    def gather(x, at, shift: int):
        y = np.zeros(len(at), x.dtype)
        for i in range(len(at)):
            y[i] = x[at[i]] + x[i - 1] + x[i + shift] + x[-1]
        return y

    calls = [
        (floats(9), integers(n, high), s)
        for n in (0, 5, 10)
        for high in (9, 30)
        for s in (-9, 0, 4, 5)
    ]
    agree(gather, *calls)


def test_a_guarded_subscript_is_not_refused():
    def guarded(x):
        y = np.zeros_like(x)
        for i in range(len(x)):
            if i + 1 < len(x) and x[i + 1] > 0:
                y[i] = x[i + 1]
            y[i] += x[i + 2] if i + 2 < len(x) else 1
            if x[i] > 5:
                y[i] = x[i + 100]
            if i + 3 >= len(x):
                continue
            y[i] += x[i + 3]
        return y

    agree(guarded, *vectors(), (np.float32([6]),))


def test_triangles_are_checked_exactly():
    def triangle(x, n: int):
        for i in range(n):
            for j in range(i):
                x[i, j] += 1
            for j in range(i + 1, n, 2):
                x[j, i] -= 1

    agree(triangle, *[(floats(a, b), n) for a in (0, 3, 4) for b in (0, 2, 3) for n in range(6)])


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_clamp_as_pythons_do(step):
    def cut(x, start: int, stop: int):
        return x[start:stop:step].copy(), x[start::step] * 1, x[:stop:step].sum()

    ends = range(-7, 8, 2)
    calls = [(floats(n), *pair) for n in (0, 1, 5) for pair in itertools.product(ends, ends)]
    agree(cut, *calls, schedules=[None])


def test_slices_share_memory_and_are_read_before_they_are_written():
    def smooth(a):
        a[1:-1, 1:-1] = (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]) / 4
        a[::-1] = a
        for row in a:
            inner = row[1:]
            inner += row[:-1]
            row /= row[0] + 100
        for i in range(1, len(a)):
            a[i, ...] -= 0.5 * a[i - 1]
        a -= a[:1].sum(0)
        return a.T * 2, a[:, None, :] + a[None]

    agree(smooth, *matrices())


def test_reductions_and_products():
    def reduce(a):
        rows = a.max(axis=1, keepdims=True)
        return np.exp(a - rows).sum(1), a.mean(0), a.min(), (a > 0).any(1), a @ a.T, a[0] @ a[-1]

    with_nan = floats(3, 4)
    with_nan[1, 2] = np.nan
    agree(reduce, *matrices(), (with_nan,))


def test_a_long_sum_keeps_its_digits():
    def total(x):
        return x.sum()

    assert ft.optimize(total)(np.float32([2**24] + [1] * 1000)) == 2**24 + 1000


def test_shapes_must_match():
    def add(x, y):
        return x + y

    agree(add, (floats(3), floats(3)), (floats(3), floats(4)), (floats(2, 3), floats(3)))


WEIGHTS, TAPS = np.float32([1, 2, 1]), (0.25, 0.5, 0.25)


def test_constants_from_outside():
    def blur(x):
        y = np.zeros(max(len(x) - 2, 0), np.float32)
        for i in range(len(y)):
            for k in range(3):
                y[i] += x[i + k] * WEIGHTS[k] * TAPS[k]
        return y

    agree(blur, *vectors())


def test_a_change_outside_reaches_the_next_call(monkeypatch):
    shift, weights, settings = 1, np.ones(2), types.SimpleNamespace(by={"gain": [2]})

    def mix(x):
        return x * settings.by["gain"][0] * weights[1] * TAPS[0] + shift

    kernel, x = ft.optimize(mix), np.arange(3)

    def compiles_again():
        before = kernel.kernel
        assert_alike(kernel(x), mix(x))
        return kernel.kernel is not before

    kernel(x)
    assert not compiles_again()
    shift = 2.5
    assert compiles_again()
    weights[1] = 3
    assert compiles_again()
    settings.by["gain"][0] = 5
    assert compiles_again()
    monkeypatch.setitem(globals(), "TAPS", (7,))
    assert compiles_again()
    shift, weights = float("2.5"), weights.copy()
    assert not compiles_again()


def test_so_does_a_change_inside_a_dict_or_a_function():
    options = {"a": 1}

    def scaled(x, by=2):
        return x * by

    def mix(x):
        return scaled(x) * (10 if "scale" in options else 1) + len(options)

    kernel, x = ft.optimize(mix), np.arange(3)
    for change in [
        lambda: None,
        lambda: options.update(b=2),
        lambda: options.update(scale=options.pop("a")),
        lambda: setattr(scaled, "__defaults__", (3,)),
        lambda: setattr(scaled, "__code__", subtracted.__code__),
    ]:
        change()
        assert_alike(kernel(x), mix(x))
    before = kernel.kernel
    kernel(x)
    assert kernel.kernel is before


def subtracted(x, by):
    return x - by


def test_a_global_that_is_also_written_is_refused():
    shared = np.zeros(4)

    def fill(x):
        for i in range(1, len(x)):
            x[i] = shared[i - 1] + 1

    agree(fill, (np.ones(4),))
    with pytest.raises(ft.InvalidError, match="as a global"):
        ft.optimize(fill)(shared)


def test_a_file_is_not_compiled_in_a_form_that_never_ran(tmp_path):
    path = tmp_path / "edited.py"
    text = "import finetile as ft\n@ft.optimize\ndef f(x): return x * 2\ndef g(x): return x * 2\n"
    path.write_text(text)
    module = runpy.run_path(str(path))
    path.write_text(text.replace("2", "1000"))
    assert module["f"](3) == 6
    with pytest.raises(ft.InvalidError, match="has changed"):
        ft.optimize(module["g"])


# ---- Calls ----


def test_a_wrapper_around_a_kernel_is_called():
    inner = ft.optimize(lambda x: x.sum())

    @functools.wraps(inner)
    def doubled(x):
        return 2 * inner(x)

    agree(lambda x: doubled(x), (np.arange(3),))


@ft.inline
def double(x):
    if x.ndim == 0:
        x[()] *= 2
    else:
        #! label: L
        for i in range(x.shape[0]):
            double(x[i, ...])


def test_calls():
    def first_above(x, limit=0.0):
        for i, v in enumerate(x):
            if v > limit:
                return i, v
        return -1, 0

    def bump(x):
        x[0] += 1
        return x[0]

    def caller(a, twice=lambda v: 2 * v):
        double(a)
        total = 0.0
        for row in a:
            at, v = first_above(row, limit=1)
            total += twice(v) + at + (row[0] + bump(row))
            row[0] += bump(row)
            if at > 0 and bump(row) > 0:
                total += 1
            while bump(row) < 3:
                pass
        return total

    agree(caller, *matrices())


def test_labels_repeat_and_call_sites_select():
    def both(a: ft.Var[("m", "n"), "float32"], b: Vector):
        #! label: matrix
        double(a)
        double(b)  #! label: vector

    s = ft.Schedule(both)
    assert [len(s.find(x)) for x in ("L", "L<~matrix", "L<<~matrix", "L<~vector")] == [3, 1, 2, 1]
    script = "parallelize(L<~matrix)\nvectorize(L<~vector)"
    agree(both, (floats(5, 11), floats(11)), schedules=[script])


def test_operators_on_whole_arrays():
    @ft.optimize
    def attend(q: ft.Var[("m", 4), "float32"]):
        return ft.ops.softmax(q[1:] * 2)

    e = np.exp(2 * floats(3, 4)[1:])
    assert_alike(attend(floats(3, 4)), e / e.sum(1, keepdims=True))


# ---- The decorator ----


@pytest.mark.parametrize("n", [4, 1024])
def test_a_callback_schedules_labelled_loops(n, capfd):
    def schedule(s):
        outer, _ = s.split("Li", 32)
        s.parallelize(outer, "openmp")

    @ft.optimize(schedule_callback=schedule, verbose=1)
    def test(a: ft.Var[(n,), "int32"], b: ft.Var[(n,), "int32"]):
        y = ft.empty((n,), "int32")
        #! label: Li  # and a remark
        for i in range(n):
            y[i] = a[i] + b[i]
        return y

    a = np.arange(n, dtype="int32")
    assert type(test(a, a).numpy()) is np.ndarray
    assert test(a, b=a).tolist() == (2 * a).tolist()
    assert "parallelize" in test.log and "test" in "".join(capfd.readouterr())


def test_sizes():
    def pad(n: ft.Var[(), "int32"], x, y: ft.Var[("k + 1", "2 * k"), "int8"]):
        x: ft.Var[(n,), "float32"]
        z = ft.zeros((n + y.shape[0],), "float32")
        z[:n] = x
        return z

    kernel, y = ft.optimize(pad), np.zeros((3, 4), np.int8)
    for n in 3, np.array(3, np.int32):
        assert_alike(kernel(n, floats(3), y), pad(3, floats(3), y))
    with pytest.raises(ft.InvalidError, match="`x`"):
        kernel(4, floats(3), y)


def test_results_keep_their_order_and_identity():
    def results(x: Vector):
        a, b = x + 1, x + 2
        return b, a, b

    def same(x: Vector):
        x += 1
        return x

    x = floats(3)
    agree(results, (x,))
    assert_alike(ft.compile(results)(x), results(x))
    assert ft.optimize(same)(x) is x


@ft.optimize(schedule="auto")
def norm(x: ft.Var[("n",), "float64"]):
    total = 0.0
    for v in x:
        total += v * v
    return math.sqrt(total)


def test_it_is_a_source_like_any_other():
    x, d_x = np.array([3.0, 4.0]), np.zeros(2)
    assert pickle.loads(pickle.dumps(norm))(x) == 5
    assert ft.optimize(norm, ft.Tuned({"n": 1000}, budget=20, max_trials=2))(x) == 5
    gradient = ft.grad(norm, tape="nothing")
    ft.compile(gradient.backward)(x, d_x=d_x, d_return=1.0)
    assert_alike(d_x, x / 5)


def test_checks_leave_a_nest_perfect():
    def product(a, b, c):
        for i in range(a.shape[0]):
            for j in range(b.shape[1]):
                for k in range(a.shape[1]):
                    c[i, j] += a[i, k] * b[k, j]

    calls = [(floats(5, 9), floats(k, 4), floats(m, 4)) for k in (8, 9, 10) for m in (4, 5)]
    agree(product, *calls, schedules=["reorder(@k, @i, @j)\nvectorize(@j)"])


def test_a_promise_lets_a_scatter_have_threads():
    def scatter(at, y):
        #! label: L
        #! no_deps: y
        for i in range(len(at)):
            y[at[i]] = i

    agree(scatter, (np.arange(50)[::-1].copy(), floats(50)), schedules=["parallelize(L)"])


# ---- Refusals: the line with the comment is the one that the message must show ----


def prints(x: Vector):
    print(x)  # cannot call `print`


def draws(x: Vector):
    x[0] = np.random.rand()  # cannot call `np.random.rand`


def maybe_unset(x: Vector):
    for v in x:
        last = v
    return last  # may be unset


def rebinds(x: Vector):
    for _ in range(3):
        x = x + 1  # can only be a number
    return x


def float_subscript(x: Vector):
    return x[len(x) / 2]  # must be an integer


def masks(x: Vector):
    x[x > 0] = 0  # must be an integer


def comprehends(x: Vector):
    return [v for v in x]  # ListComp


def tries(x: Vector):
    try:  # Try
        x[0] = 1
    except IndexError:
        return


def appends(x: Vector):
    items = []
    items.append(x[0])  # append


def extends(x: Vector):
    items = [1]
    items += [2]  # cannot be changed


def picks_rows(x: ft.Var[(2, 2), "float32"]):
    x[[0, 1]] = 0  # this is a list


def keeps_iterator(x: Vector):
    pairs = enumerate(x)  # cannot be kept
    return len(pairs)


def writes_input(x: ft.Var[(3,), "float32", "input"]):
    x[0] = 1  # cannot be written


def writes_global(x: Vector):
    WEIGHTS[0] = x[0]  # cannot be written


def past_the_end(x: ft.Var[(3,), "float32"]):
    return x[3]  # out of bounds


def recurses(n: int):
    return 1 if n < 2 else n * recurses(n - 1)  # nested more than


def returns_either(x: Vector, y: Vector):
    if x[0] > 0:
        return x
    return y  # the same arrays


def data_shape(k: ft.Var[(1,), "int32"]):
    return np.zeros(k[0])  # the shape of a result


def truth_of_array(x: Vector):
    if x:  # neither true nor false
        x[0] = 1


def narrows(k: ft.Var[("n",), "int32"]):
    k /= 2  # in place


def misspells(x: Vector):
    #! lable: L  # expected
    x[0] = 1


@pytest.mark.parametrize(
    "function",
    [
        prints, draws, maybe_unset, rebinds, float_subscript, masks, comprehends, tries, appends,
        writes_input, writes_global, past_the_end, recurses, returns_either, data_shape,
        truth_of_array, narrows, misspells, extends, picks_rows, keeps_iterator,
    ],
)  # fmt: skip
def test_what_is_not_supported_shows_its_line(function):
    with pytest.raises(ft.InvalidError) as caught:
        ft.optimize(function)
    error = caught.value
    place, line = str(error).splitlines()[:2]
    assert place.startswith(f"{__file__}:{error.line}:")
    assert line.rpartition("  # ")[2] in error.reason


def test_a_function_needs_its_source():
    with pytest.raises(ft.InvalidError, match="file or a notebook"):
        ft.optimize(eval("lambda x: x"))
    with pytest.raises(TypeError, match="Python function"):
        ft.optimize(operator.neg)
