"""The cost of a call from Python. The target is under 10 microseconds more than from C.

The kernel adds four floats, so the whole of each time is counted as overhead.
"""

# requires: numpy==2.4.6 torch==2.15.0

import statistics
import timeit
from collections.abc import Callable

import numpy as np
import torch

import finetile as ft

SOURCE = """
void add(long n, const float a[n], const float b[n], float y[n]) {
  for (long i = 0; i < n; i++)
    y[i] = a[i] + b[i];
}"""


def main() -> None:
    add = ft.compile(SOURCE)
    a, y = np.ones(4, np.float32), np.zeros(4, np.float32)
    t, u = torch.ones(4), torch.zeros(4)
    function, leaf = ft.torch_function(SOURCE), torch.ones(4, requires_grad=True)
    calls: dict[str, Callable[[], torch.Tensor]] = {
        "NumPy, output given": lambda: add(a, a, y),
        "NumPy, by name": lambda: add(a=a, b=a, y=y),
        "NumPy, output allocated": lambda: add(a, a),
        "PyTorch, output given": lambda: add(t, t, u),
        "PyTorch, output allocated": lambda: add(t, t),
        "PyTorch function": lambda: function(t, t),
        "PyTorch function, recorded": lambda: function(leaf, t),
    }
    for name, call in calls.items():
        assert call().tolist() == [2, 2, 2, 2]
        seconds = statistics.median(timeit.repeat(call, number=2000, repeat=21)) / 2000
        print(f"{name:28}{seconds * 1e6:6.2f} us")


if __name__ == "__main__":
    main()
