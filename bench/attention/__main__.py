"""Times causal attention, written as three nests of C, against PyTorch's fused kernel.

Ours is under auto_schedule. The results are compared first. The two then take turns, and the ratio
is the median over the rounds. The target is 1.2x at n = 4096.
"""

# requires: numpy==2.4.6 torch==2.15.0

import argparse
import ctypes
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import finetile as ft

TARGET = 1.2
ROUNDS = 21


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=4096, help="tokens")
    parser.add_argument("-d", type=int, default=64, help="the size of the head")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    ctypes.CDLL("libgomp.so.1").omp_set_num_threads(args.threads)
    torch.manual_seed(0)
    q, k, v = (torch.randn(args.n, args.d) for _ in range(3))
    schedule = ft.auto({"n": args.n, "d": args.d}, threads=args.threads)
    kernel = ft.compile(Path(__file__).with_name("causal_attention.c"), schedule)

    def ours() -> torch.Tensor:
        result: torch.Tensor = kernel(q, k, v)
        return result

    def fused() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            heads = q[None, None], k[None, None], v[None, None]
            return scaled_dot_product_attention(*heads, is_causal=True)[0, 0]

    error = float((ours() - fused()).abs().max())
    if not error < 1e-4:
        sys.exit(f"the results differ by {error:.1e}")
    rounds = [(seconds(ours), seconds(fused)) for _ in range(ROUNDS)]
    for name, times in zip(["Finetile", "PyTorch"], zip(*rounds, strict=True), strict=True):
        print(f"{name:10}{statistics.median(times) * 1e3:8.2f} ms")
    ratio = statistics.median(theirs / our for our, theirs in rounds)
    print(f"{ratio:.2f}x at n = {args.n}, d = {args.d} (target {TARGET}x)")


if __name__ == "__main__":
    main()
