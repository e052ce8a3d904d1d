"""Checks the kernels in this folder on the card, and times them beside PyTorch and a copy.

usage: python3 check.py [NAME...]

Each is compared with its C function. The large cases would take that too long, so they are compared
with PyTorch. It fails if a result is wrong; a missed target is only marked. results.jsonl gets a
line for each.
"""

import ctypes
import gzip
import json
import math
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from peers import PEERS, TARGETS

FOLDER = Path(__file__).resolve().parent
RESULTS = FOLDER / "results.jsonl"
DEVICE = "cpu" if (FOLDER / "rehearsal").exists() else "cuda"
KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}  # by DLPack's code
Record = dict[str, Any]


def dtype_of(param: Record) -> Any:
    name = f"{KINDS[param['code']]}{param['bits']}" if param["code"] in KINDS else "bool"
    # PyTorch does little with wide unsigned integers, and equality does not depend on the sign.
    return getattr(torch, name[1:] if name.startswith("u") and param["bits"] > 8 else name)


def ctype_of(param: Record) -> Any:
    if param["code"] == 2:
        return ctypes.c_float if param["bits"] == 32 else ctypes.c_double
    return getattr(ctypes, f"c_int{param['bits']}") if param["bits"] else None


def make_arguments(name: str, case: Record) -> Record:
    samples = bytearray(gzip.decompress((FOLDER / f"{name}.samples.gz").read_bytes()))
    arguments = {}
    for param in case["params"]:
        arguments[param["name"]] = param.get("value")
        if "shape" in param:
            sample = torch.frombuffer(samples[: param["sample"]], dtype=dtype_of(param))
            del samples[: param["sample"]]
            count = math.prod(param["shape"])
            whole = sample.repeat(math.ceil(count / len(sample)))
            arguments[param["name"]] = whole[:count].view(param["shape"])
    return arguments


def bind(library: str, case: Record, arguments: Record) -> Callable[[], Any]:
    function = getattr(ctypes.CDLL(str(FOLDER / library)), case["function"])
    function.restype = ctype_of(case["result"])
    values = [
        ctypes.c_void_p(x.data_ptr()) if torch.is_tensor(x) else ctype_of(param)(x)
        for param, x in zip(case["params"], arguments.values(), strict=True)
    ]
    return lambda: function(*values)


def run_reference(name: str, case: Record, arguments: Record) -> Any:
    """C keeps local arrays on the stack, however large."""
    call, results = bind(f"{name}.reference.so", case, arguments), []
    usual = threading.stack_size(1 << 30)
    thread = threading.Thread(target=lambda: results.append(call()))
    thread.start()
    thread.join()
    threading.stack_size(usual)
    return results[0]


def error_of(actual: Any, expected: Any) -> float:
    """The largest difference, as a part of the largest value."""
    x, y = (torch.as_tensor(z).cpu().double().flatten() for z in (actual, expected))
    differences = torch.where((x == y) | (x.isnan() & y.isnan()), 0, (x - y).abs())
    largest = y.nan_to_num(0, 0, 0).abs().max().clamp(min=1e-30)
    return float(differences.nan_to_num(math.inf).max() / largest)


def tolerance_of(case: Record, value: Any) -> float:
    if case["group"] == "layouts" or not torch.as_tensor(value).is_floating_point():
        return 0
    return {2: 1e-2, 4: 1e-3, 8: 1e-9}[torch.as_tensor(value).element_size()]


def seconds_of(call: Callable[[], Any]) -> float:
    """The least mean of several batches, each long enough to hide the wait at its end."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    batch(1)
    first = batch(1)
    calls = min(math.ceil(0.02 / first), 500)
    return first if first > 0.2 else min(batch(calls) for _ in range(5))


def check(name: str) -> Record:
    case = json.loads((FOLDER / f"{name}.json").read_text())
    kernel_name, is_large = name.removesuffix(".large"), name.endswith(".large")
    on_host = make_arguments(name, case)
    given = {k: x.to(DEVICE, copy=True) if torch.is_tensor(x) else x for k, x in on_host.items()}
    written = [param["name"] for param in case["params"] if param.get("is_written")]
    kernel, peer = bind(f"{name}.so", case, given), PEERS.get(kernel_name)
    result = kernel()
    if is_large and peer:
        pairs = [(given[written[-1]], peer(SimpleNamespace(**given)))]
    else:
        expected = run_reference(name, case, on_host)
        pairs = [(given[key], on_host[key]) for key in written]
        pairs += [] if result is None else [(result, expected)]
    record = {"name": name, "sizes": case["sizes"], "error": max(error_of(*p) for p in pairs)}
    record["is_right"] = all(error_of(x, y) <= tolerance_of(case, x) for x, y in pairs)
    if case["group"] == "layouts" and DEVICE == "cuda" and not case["has_mma"]:
        record |= {"is_right": False, "note": "it does not use the tensor cores"}
    record["seconds"] = seconds_of(kernel)
    # A copy both reads and writes, so one of half the arrays' bytes moves as many as they have.
    half = sum(x.nbytes for x in given.values() if torch.is_tensor(x)) // 2
    source, copy = (torch.zeros(half, dtype=torch.uint8, device=DEVICE) for _ in range(2))
    record["copy"] = seconds_of(lambda: copy.copy_(source)) / record["seconds"]
    if peer:
        named = SimpleNamespace(**given)
        record["peer"] = seconds_of(lambda: peer(named)) / record["seconds"]
    if is_large and kernel_name in TARGETS:
        rival, least = TARGETS[kernel_name]
        verdict = "met" if record[rival] >= least else "MISSED"
        record.setdefault("note", f"target of {least} x {rival}: {verdict}")
    return record


def report(record: Record) -> None:
    figures = [f"{record['seconds'] * 1e6:.1f}" if "seconds" in record else ""]
    figures += [f"{record[key]:.2f}" if key in record else "" for key in ("peer", "copy")]
    verdict = "right" if record["is_right"] else "WRONG"
    columns = "".join(f"{figure:>12}" for figure in figures)
    print(f"{record['name']:24}{verdict:6}{columns}  {record.get('note', '')}", flush=True)
    with RESULTS.open("a") as file:
        print(json.dumps(record), file=file)


def records() -> list[Record]:
    return [json.loads(line) for line in RESULTS.read_text().splitlines()]


def supervise(names: list[str]) -> int:
    """A fault on a card ends its process, so a new worker goes on after one."""
    if DEVICE == "cuda" and not torch.cuda.is_available():
        sys.exit("check.py needs an NVIDIA card, and a PyTorch that can use it")
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "A rehearsal on the CPU")
    print(f"{'kernel':30}{'us':>12}{'x PyTorch':>12}{'x copy':>12}", flush=True)
    RESULTS.write_text("")
    while rest := names[len(records()) :]:
        status = subprocess.run([sys.executable, __file__, "--work", *rest], check=False).returncode
        if rest := names[len(records()) :]:
            report({"name": rest[0], "is_right": False, "note": f"its worker ended with {status}"})
    wrong = [record["name"] for record in records() if not record["is_right"]]
    print(f"wrong: {' '.join(wrong)}" if wrong else f"all {len(names)} are right")
    return len(wrong) > 0


def main(words: list[str]) -> int:
    if words[:1] != ["--work"]:
        return supervise(words or sorted(path.stem for path in FOLDER.glob("*.json")))
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    for name in words[1:]:
        report(check(name))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
