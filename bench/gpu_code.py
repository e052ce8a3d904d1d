"""Reads the machine code that NVIDIA's ptxas makes of the suite's automatic schedules.

It needs no card. For each kernel it shows the launch and the loop that do the most arithmetic, and
it fails if a target is missed. gpu_suite counts sectors and bank conflicts.
"""

# requires: nvidia-cuda-nvcc==13.0.88 nvidia-cuda-nvdisasm==13.5.76

import argparse
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).parent
ARITHMETIC = {"FFMA", "FADD", "DFMA", "DADD", "HMMA", "IMMA"}
SPILLS = {"LDL", "STL"}
# The least share of a kernel's main loop that one instruction must have.
TARGETS = {"sgemm": ("FFMA", 0.80), "exact_bf16": ("HMMA", 0.45), "bf16_gemm": ("HMMA", 0.45)}
# Those are for products that fill the card. Smaller ones get smaller tiles, and so more copies.
TARGET_SIZES = ["m=4096", "n=4096", "k=4096"]


@dataclass
class Launch:
    registers: int
    spilled_bytes: int
    code: list[str]
    loops: list[range]

    def opcodes(self, loop: range) -> list[str]:
        return self.code[loop.start : loop.stop]

    def main_loop(self) -> list[str]:
        loops = [self.opcodes(loop) for loop in self.loops]
        return max(loops, key=lambda loop: (arithmetic(loop), -len(loop)), default=self.code)

    def spills_in_inner_loops(self) -> int:
        """A local array is also reached by these instructions, so ptxas must report spills."""
        inner = [x for x in self.loops if not any(y != x and y.start in x for y in self.loops)]
        count = sum(opcode in SPILLS for loop in inner for opcode in self.opcodes(loop))
        return count if self.spilled_bytes else 0


def arithmetic(opcodes: list[str]) -> int:
    return sum(opcode in ARITHMETIC for opcode in opcodes)


def tool(name: str) -> Path:
    return next(Path(sysconfig.get_path("purelib")).glob(f"nvidia/cu*/bin/{name}"))


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done


def read_launch(listing: str, report: str) -> Launch:
    labels: dict[str, int] = {}
    code: list[str] = []
    loops = []
    for line in listing.splitlines():
        if label := re.match(r"(\.L_\w+):", line):
            labels[label[1]] = len(code)
        elif instruction := re.search(r"/\*[0-9a-f]+\*/\s+(?:@!?U?P\w+\s+)?(\w+)(.*);", line):
            code.append(instruction[1])
            target = re.search(r"\.L_\w+", instruction[2])
            if code[-1] == "BRA" and target and labels.get(target[0], len(code)) < len(code) - 1:
                loops.append(range(labels[target[0]], len(code)))
    numbers = re.search(r"(\d+) bytes spill stores.*?Used (\d+) registers", report, re.DOTALL)
    assert numbers, report
    return Launch(int(numbers[2]), int(numbers[1]), code, loops)


def launches(source: Path, card: str, folder: Path) -> Iterator[Launch]:
    line = "".join(re.findall(r"// bench:.*", source.read_text()))
    sizes = TARGET_SIZES if source.stem in TARGETS else re.findall(r"\w+=\d+\b", line)
    hints = [word for size in sizes for word in ("-a", size)]
    ptx, cubin = folder / "kernel.ptx", folder / "kernel.cubin"
    run("ftc", "compile", source, "-f", source.stem, "--gpu", card, "--auto", *hints, "-o", ptx)
    report = run(tool("ptxas"), "-v", f"-arch={card}", ptx, "-o", cubin).stderr
    for listing in run(tool("nvdisasm"), "-c", cubin).stdout.split("\n.text.")[1:]:
        name = listing.partition(":")[0]
        yield read_launch(listing, report.partition(f"Function properties for {name}\n")[2])


def measure(source: Path, card: str, folder: Path) -> bool:
    """Prints a row, and returns whether the kernel meets its targets."""
    found = list(launches(source, card, folder))
    if not found:
        print(f"{source.stem:20} {card:6} has no launch, since the host runs its loops")
        return True
    # Of a launch's two versions, that for aligned arguments has the shorter loop.
    best = max(found, key=lambda x: (arithmetic(x.main_loop()), -len(x.main_loop())))
    loop = best.main_loop()
    spills = sum(launch.spills_in_inner_loops() for launch in found)
    opcode, least = TARGETS.get(source.stem, (max(sorted(ARITHMETIC), key=loop.count), 0))
    share = loop.count(opcode) / len(loop)
    meets = not spills and share >= least
    print(
        f"{source.stem:20} {card:6} {best.registers:9} {spills:6} {len(loop):6}  {share:4.0%} "
        + (opcode if share else "")
        + (f" (target {least:.0%})" if least else "")
        + ("" if meets else "  MISSED"),
        flush=True,
    )
    return meets


def main() -> int:
    sources = sorted([*BENCH.glob("suite/*/*.c"), *BENCH.glob("gpu_check/layouts/*.c")])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="kernels or their folders; all by default")
    parser.add_argument("--gpu", action="append", help="a card; sm_80 and sm_90 by default")
    options = parser.parse_args()
    for name in options.names:
        if not any(name in (source.stem, source.parent.name) for source in sources):
            parser.error(f"the suite has no kernel or folder {name!r}")
    print(f"{'kernel':20} {'card':6} registers spills   loop  of which")
    with tempfile.TemporaryDirectory() as folder:
        results = [
            measure(source, card, Path(folder))
            for source in sources
            if not options.names or {source.stem, source.parent.name} & {*options.names}
            for card in options.gpu or ["sm_80", "sm_90"]
        ]
    print(f"{sum(results)} of {len(results)} meet their targets")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
