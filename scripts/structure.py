"""Checks a source tree against the tables in its docs/architecture.md. scripts/lint runs this."""

import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PAGE = Path("docs/architecture.md")
CLIENTS = ["include", "tools", "python", "bench", "examples"]
PLUG_INS = {Path("tools/tuner/mpi.c"): "src/tuner"}
LENT = {(Path("bench/common/bench.h"), Path("src/support/svg.h"))}


def table(heading: str) -> list[list[str]]:
    """The rows of the table under a heading, less their backticks."""
    section = PAGE.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = [line.replace("`", "") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows[2:]]


def sources(*folders: str) -> list[Path]:
    files = (file for folder in folders for file in Path(folder).rglob("*"))
    return sorted(file for file in files if file.suffix in (".c", ".h", ".def"))


@cache
def includes(file: Path) -> list[tuple[int, Path]]:
    """Each by its line: a file of the tree, or else the name as it is written."""
    found = []
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*[<"](.*?)[>"]', line):
            places = (
                Path(os.path.normpath(Path(at, match[1]))) for at in (file.parent, "src", ".")
            )
            found.append((number, next(filter(Path.is_file, places), Path(match[1]))))
    return found


def reached(header: Path, seen: set[Path]) -> set[Path]:
    """The header, and all that it includes in turn."""
    if header not in seen:
        seen.add(header)
        for _, inner in includes(header) if header.is_file() else []:
            reached(inner, seen)
    return seen


def folder_of(file: Path) -> str:
    return PLUG_INS.get(file, "/".join(file.parts[:2]))


def check_layers() -> Iterator[str]:
    rows = table("Layers")
    layers = [folder for folder, _, _ in rows]
    owners = {dependency: folder for folder, _, dependency in rows if dependency}
    for file in sources("src", *CLIENTS):
        folder = folder_of(file)
        if file.parts[0] == "src" and folder not in layers:
            yield f"{file}:1: error: {folder} is not among the layers of {PAGE}"
            continue
        allowed = layers[: layers.index(folder) + 1] if folder in layers else []
        for line, header in includes(file):
            is_inner = header.parts[0] == "src" and (file, header) not in LENT
            if is_inner and folder_of(header) not in allowed:
                yield f"{file}:{line}: error: {folder} may not use {folder_of(header)}"
            for dependency in sorted({inner.parts[0] for inner in reached(header, set())}):
                if (owner := owners.get(dependency, folder)) != folder:
                    yield f"{file}:{line}: error: {header} brings {dependency} out of {owner}"


def check_formats() -> Iterator[str]:
    rows = table("What must not break")
    tests = "".join(file.read_text() for file in sources("tests"))
    for _, _, _, fixture in rows:
        if not Path("tests/fixtures", fixture).is_file() or f'{fixture}"' not in tests:
            yield f"{PAGE}: error: no test loads a fixture {fixture}"
    listed = {(Path(file), version) for _, version, file, _ in rows}
    for file in sources("src"):
        for version in re.findall(r'(?:_VERSION = |"finetile \w+ )(\d+)', file.read_text()):
            if (file, version) not in listed:
                yield f"{file}: error: {PAGE} lists no fixture for version {version} of its format"


if __name__ == "__main__":
    errors = [*check_layers(), *check_formats()]
    sys.exit("\n".join(errors) or 0)
