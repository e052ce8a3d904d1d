"""What a notebook shows. The cells run in a real IPython shell, whose displays are kept."""

import html

import pytest
from common import ADD, floats

import finetile as ft

InteractiveShell = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell


@pytest.fixture
def run(tmp_path):
    shell, shown = InteractiveShell.instance(ipython_dir=str(tmp_path)), []
    shell.kernel = object()
    shell.display_pub.publish = lambda data, **_: shown.append(data)
    shell.user_ns.update(ft=ft, ADD=ADD, x=floats(1000))

    def run(cell):
        """Gives the HTML of what the cell displayed, and then that of its value."""
        shown.clear()
        done = shell.run_cell(cell)
        done.raise_error()
        shown.append(shell.display_formatter.format(done.result)[0])
        return [data["text/html"] for data in shown if "text/html" in data]

    yield run
    del shell.kernel
    InteractiveShell.clear_instance()


def test_a_kernel_from_a_cell_shows_its_loops_and_its_script(run):
    run("""
@ft.optimize(schedule="split(L, 8)")
def twice(x):
    #! label: L
    for i in range(len(x)):
        x[i] *= 2""")
    assert run("twice") == []
    (page,) = run("twice(x); twice")
    assert "split(L, 8)" in page and "for (" in page and " &lt; " in page
    assert "Script" in run("s = ft.Schedule(ADD); s.split('Li', 2); s")[0]
    assert "void add" in run("s.program")[0]


def test_explain_shows_its_page_with_the_pictures(run):
    (frame,) = run("report = ft.optimize(lambda x: x + 1).explain(x); report")
    assert frame.startswith("<iframe") and "<svg" in html.unescape(frame)
    report = ft.compile(ADD).explain()
    assert "Li" in str(report) and "<svg" in report.svg and "Li" in str(report.data)


def test_tuning_shows_progress(run):
    bars = run("_ = ft.Tuned({'n': 1000}, budget=30, max_trials=2).search(ADD)")
    assert len(bars) >= 3 and '<progress value="1.000"' in bars[-1] and "3 trials" in bars[-1]
    assert run("_ = ft.Tuned({'n': 1000}, max_trials=1, progress=False).search(ADD)") == []
