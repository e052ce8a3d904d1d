import numpy as np
import pytest
from common import ADD, examples_in_docs, floats, run_example

import finetile as ft

a = floats(100)
SUMS = "void sums(long n, float y[n]) { Li: for (long i = 1; i < n; i++) y[i] += y[i - 1]; }"


def steps(s):
    outer, inner = s.split("Li", 32)
    s.parallelize(outer)
    s.vectorize(inner)


@pytest.mark.parametrize(
    "schedule",
    [steps, "o, i = split(Li, 32)\nvectorize(i)", "auto", ft.auto({"n": 1024}, threads=1)],
)
def test_each_kind_of_schedule_replays(schedule):
    k = ft.compile(ADD, schedule)
    assert "vectorize" in k.log and np.array_equal(k(a, a), a + a)
    assert ft.compile(ADD, k.log).text == k.text
    k.verify(n=67)


def test_files(tmp_path):
    (tmp_path / "a b.c").write_bytes(b"\xef\xbb\xbf#include <k.h>\r\n" + ADD.encode())
    (tmp_path / "k.h").write_text("int other(void) { return VALUE; }")
    (tmp_path / "a.sched").write_text("vectorize(Li)\r\n")
    options = {"defines": {"VALUE": 7}, "include_dirs": [tmp_path]}
    assert ft.compile(ft.parse(tmp_path / "a b.c", "other", **options))() == 7
    program = ft.parse(str(tmp_path / "a b.c"), "add", **options)
    assert [p.name for p in program.parameters if p.is_written] == ["y"]
    for was_cached in [False, True]:
        k = ft.compile(program, tmp_path / "a.sched", cache_folder=tmp_path / "cache")
        assert k.was_cached == was_cached and "vectorize" in k.log
    for missing in [lambda: ft.compile("none.c"), lambda: ft.compile(ADD, "none.sched")]:
        with pytest.raises(ft.Error, match="none"):
            missing()


def test_the_kernel_may_be_named():
    assert ft.compile("int f(void) { return 1; } int g(void) { return 2; }", function="g")() == 2
    with pytest.raises(TypeError, match="not 'g'"):
        ft.compile(ft.parse(ADD), function="g")
    with pytest.raises(TypeError, match="no option 'cores'"):
        ft.compile(ADD, cores=2)


def test_errors_have_places():
    with pytest.raises(ft.InvalidError, match="undeclared") as caught:
        ft.compile("void f(void) {\n  x = 1;\n}")
    assert (caught.value.line, caught.value.column) == (2, 3)
    with pytest.raises(ft.InvalidError, match="did you mean `split`"):
        ft.compile(ADD, "splt(Li, 4)")
    with pytest.raises(ValueError, match="NUL"):
        ft.compile(ADD + "\0")


def test_a_refused_step_raises_and_changes_nothing():
    with pytest.raises(ft.IllegalError, match="illegal"):
        ft.compile(SUMS, lambda s: s.parallelize("Li"))

    def recovering(s):
        s.unroll("Li", 2)
        with pytest.raises(ft.Error):
            s.split("nothing", 2)

    assert ft.compile(SUMS, recovering)(np.ones(5, np.float32)).tolist() == [1, 2, 3, 4, 5]


def test_transactions():
    s = ft.Schedule(SUMS)
    with pytest.raises(ft.IllegalError), s.transaction():
        s.parallelize(s.split("Li", nparts=2)[0])
    with pytest.raises(ft.IllegalError):
        s.apply("o, i = split(Li, 4)\nparallelize(o)")
    assert len(s.find("<For>")) == 1
    with s.transaction():
        s.split("Li", 4)
    assert len(s.find("<For>")) == 2 and "split" in ft.compile(s.program).log


def test_steps_come_from_the_table():
    s = ft.Schedule("""
      void f(int n, float y[n][n]) {
        Li: for (int i = 0; i < n; i++) Lj: for (int j = 0; j < n; j++) y[i][j] = i;
      }""")
    assert len(s.tile(["Li", "Lj"], [4, 8])) == 4
    assert "cache_reduction" in dir(s) and s.split.__doc__
    with pytest.raises(AttributeError, match="splt"):
        s.splt("Li", 2)


def test_a_callbacks_own_exception_comes_through():
    kept = []

    def failing(s):
        kept.append(s)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        ft.compile(ADD, failing)
    with pytest.raises(ft.InvalidError, match="after the callback"):
        kept[0].split("Li", 2)
    k = ft.compile(ADD, failing, specialize=["n"])
    with pytest.raises(KeyError, match="mine"):
        k(a, a)


def test_specializing_runs_the_callback_for_each_size():
    texts = []
    k = ft.compile(ADD, lambda s: (s.unroll("Li"), texts.append(s.text)), specialize="n")
    for n in [3, 4, 3]:
        assert np.array_equal(k(a[:n], a[:n]), 2 * a[:n])
    assert len(texts) == 2


def test_strict_arithmetic():
    source = "float f(int n, const float x[n]) { float s = 0; L: for (int i = 0; i < n; i++) s += x[i]; return s; }"  # noqa: E501
    with pytest.raises(ft.Error):
        ft.compile(source, "parallelize(L)", fp=ft.FP.STRICT)
    assert ft.compile(source, "auto", fp=ft.FP.STRICT)(a) == np.cumsum(a)[-1]


def test_warnings():
    with pytest.warns(RuntimeWarning, match="illegal"):
        ft.compile(SUMS.replace("Li:", "\n#pragma omp parallel for\n"))


def test_tuning():
    def choices(s):
        s.vectorize(s.split("Li", s.choose("tile", [16, 64]))[1])

    tuning = ft.Tuned({"n": 1000}, budget=30, steps=choices, max_trials=1).search(ADD)
    assert tuning.trials == 2 and "vectorize" in tuning.script
    k = ft.compile(ADD, ft.Tuned({"a": a}, budget=30, max_trials=1))
    assert np.array_equal(k(a, a), a + a)
    with pytest.raises(ZeroDivisionError):
        ft.Tuned({"n": 8}, steps=lambda s: 1 / 0).search(ADD)


def test_derivatives_without_pytorch():
    source = """
      void f(int n, const double x[n], double y[n]) {
        for (int i = 0; i < n; i++) y[i] = x[i] * x[0];
      }"""
    x, ones = np.array([2.0, 3.0]), np.ones(2)
    gradient = ft.grad(source)
    assert gradient.positions.keys() == {"x", "y"}
    d_x = np.zeros(2)
    ft.compile(gradient.backward)(x, ft.compile(gradient.forward)(x), d_x=d_x, d_y=ones.copy())
    assert d_x.tolist() == [7, 2]
    assert ft.compile(ft.tangent(source))(x, d_x=ones)[1].tolist() == [4, 5]
    assert ft.compile(ft.jacobian(source, "y", "x"))(x, y=ones).tolist() == [[4, 0], [3, 2]]


@pytest.mark.parametrize("example", examples_in_docs(with_torch=False), ids=lambda _: "")
def test_docs(example, tmp_path):
    run_example(example, tmp_path)


def test_threads_to_plan_for():
    script = ft.auto({"n": 1 << 24})
    assert "parallelize" in ft.compile(ADD, script, threads=3).log
    assert "parallelize" not in ft.compile(ADD, script, threads=1).log
    schedule = ft.Schedule(ADD, threads=7)
    schedule.apply("split(Li, nparts=cores)")
    assert "nparts=7" in schedule.log
    with pytest.raises(ft.Error, match="`threads` is -1"):
        ft.compile(ADD, threads=-1)
