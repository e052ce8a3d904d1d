"""Writes the reference pages: docs/api.md from the headers, and the options in docs/ftc.md and
docs/ftc.1 from the help of FTC.

usage: reference.py [--check] FTC

With --check nothing is written, and a page that is out of date is an error. A public function
without a comment is always one. A comment covers several functions if it begins with "These" or
"Each", and that of ft_NAME also covers ft_NAME_with.
"""

import re
import subprocess
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

# ---- The API ----

API_INTRO = """\
# The C API

This page lists every public function, type and macro, header by header. `<ft/ft.h>` includes all of
them, and [`<ft/context.h>`](#ftcontexth) gives the rules for errors, ownership and options that
hold throughout. `scripts/reference.py` writes the page from the headers, so edit those.
"""
FUNCTION = re.compile(r"FT_API .*?\b(ft_\w+)\((?!\*)")
TABLE_USE = re.compile(
    r"#define (?P<row>\w+).* (?P<prefix>\w+)##NAME,\n#include <(?P<file>.*)>\n#undef \w+"
)


@dataclass
class Entry:
    """A comment, and the declarations that follow it without a blank line."""

    comment: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)


def enumerators(use: re.Match[str]) -> str:
    """The names that an enum takes from the rows of a .def file."""
    rows = re.findall(rf"(?m)^{use['row']}\((\w+),", Path("include", use["file"]).read_text())
    names = " ".join(f"{use['prefix']}{row}," for row in rows)
    return textwrap.fill(names, 100, initial_indent="  ", subsequent_indent="  ")


def pieces(header: Path) -> Iterator[str]:
    """Blank lines, lines of comment and whole declarations, up to the macros' machinery."""
    text = header.read_text().partition("\n// The rest is ")[0]
    text = re.sub(r"(?ms)^#ifdef __cplusplus$.*?^#endif$|^// clang-format \w+\n", "", text)
    text = TABLE_USE.sub(enumerators, text)
    piece = ""
    for line in text.splitlines():
        piece += line + "\n"
        code = re.sub(r"\s*//.*", "", piece).strip()
        is_closed = code.endswith(";") and code.count("{") == code.count("}")
        if not code or is_closed or (code.startswith("#") and not code.endswith("\\")):
            yield piece.rstrip()
            piece = ""


def shown(declaration: str) -> str:
    """What a user needs of a declaration: a macro's head, and nothing of a guard or an include."""
    if not declaration.startswith("#"):
        return declaration
    macro = re.match(r"#define \w+[^_\W](\(.*?\)| .*)", declaration)
    return macro[0] if macro else ""


def entries(header: Path) -> list[Entry]:
    found = [Entry()]
    for piece in pieces(header):
        is_comment = piece.startswith("//")
        if not piece or (is_comment and found[-1].declarations):
            found.append(Entry())
        if is_comment:
            found[-1].comment.append(piece[3:])
        elif declaration := shown(piece):
            found[-1].declarations.append(declaration)
    return [entry for entry in found if entry.comment or entry.declarations]


def uncommented(entry: Entry) -> Iterator[str]:
    if entry.comment and entry.comment[0].startswith(("These ", "Each ")):
        return
    functions = [(m[1], text) for text in entry.declarations if (m := FUNCTION.match(text))]
    first = functions[0][0] if functions and entry.comment else ""
    for name, text in functions:
        if name not in (first, first + "_with") and "//" not in text:
            yield name


def markdown(text: str) -> str:
    """Puts names and tags in backticks, and escapes what Markdown would act on."""

    def mark(match: re.Match[str]) -> str:
        if page := match["page"]:
            return f"[{page}]({page})"
        return match["quoted"] or (f"`{match['code']}`" if match["code"] else "\\" + match[0])

    code = r"\b(?:ft|FT)_\w+(?:\([^()\n]*\))?|\b__\w+|<[\w/.]+>|(?<!\S)--?[a-zA-Z][\w=-]*"
    return re.sub(rf"(?P<quoted>`[^`]*`)|docs/(?P<page>\S+\.md)|(?P<code>{code})|[*<[]", mark, text)


def entry_text(entry: Entry) -> str:
    if entry.comment and entry.comment[0].endswith("---"):
        return "### " + entry.comment[0].rstrip("- ")
    paragraphs = "\n".join(entry.comment).split("\n\n") if entry.comment else []
    parts = [text if text.startswith("    ") else markdown(text) for text in paragraphs]
    if entry.declarations:
        lines = (
            re.sub(r"\n {7}", "\n", text[7:]) if text.startswith("FT_API ") else text
            for text in entry.declarations
        )
        parts.append("\n".join(["```c", *lines, "```"]))
    return "\n\n".join(parts)


def api_page(headers: dict[Path, list[Entry]]) -> str:
    index, sections = ["| Header | Contents |", "|---|---|"], []
    for header, found in headers.items():
        summary = re.split(r"[.;:](?: |$)", " ".join(found[0].comment))[0]
        index.append(f"| [`<ft/{header.name}>`](#ft{header.stem}h) | {markdown(summary)} |")
        sections += [f"## `<ft/{header.name}>`", *map(entry_text, found)]
    return "\n\n".join([API_INTRO.rstrip(), "\n".join(index), *sections]) + "\n"


# ---- The command ----

Rows = list[tuple[str, str]]  # a command or an option, and what it does


@dataclass
class Command:
    summary: str
    usage: str
    description: list[str]  # paragraphs, of which an indented one is a table
    options: Rows


def read_help(ftc: str) -> dict[str, Command]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([ftc, "help", *words], text=True)

    commands = {}
    for name, summary in re.findall(r"(?m)^  (\w+) +(.*)", help_of()):
        usage, _, rest = help_of(name).removeprefix("usage: ").partition("\n\n")
        description, _, table = rest.partition("\n\noptions:\n")
        rows = re.findall(r"(?m)^ +((?:-\w, )?--\S+(?: \S+)?) +(.*)", table)
        options = [row for row in rows if not row[0].endswith("--help")]
        paragraphs = re.findall(r"(?m)(?:^ .*\n)+|(?:^\S.*\n)+", description + "\n")
        commands[name] = Command(summary, usage, [text.rstrip() for text in paragraphs], options)
    return commands


def take_kernel_options(commands: dict[str, Command]) -> Rows:
    """Removes and returns the options that all the commands which read a kernel have."""
    readers = [command for command in commands.values() if " FILE.c" in command.usage]
    counts = Counter(row for command in readers for row in command.options)
    shared = [row for row, count in counts.items() if count == len(readers)]
    for command in readers:
        command.options = [row for row in command.options if row not in shared]
    return shared


def markdown_table(heading: str, rows: Rows) -> str:
    lines = [f"| {key} | {markdown(text)} |" for key, text in rows]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines])


def markdown_blocks(commands: dict[str, Command], shared: Rows) -> dict[str, str]:
    def options(rows: Rows) -> str:
        return markdown_table("Option", [(f"`{form}`", text) for form, text in rows])

    links = [(f"[`ftc {name}`](#{name})", command.summary) for name, command in commands.items()]
    blocks = {"commands": markdown_table("Command", links), "kernel options": options(shared)}
    for name, command in commands.items():
        texts = [
            f"```\n{text}\n```" if text.startswith(" ") else markdown(text)
            for text in command.description
        ]
        blocks[name] = "\n\n".join([f"    {command.usage}", *texts, options(command.options)])
    return {name: f"\n{text}\n" for name, text in blocks.items()}


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace('"', r"\(dq")
    text = re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)
    return re.sub(r"(?m)^(?=[.'])", r"\\&", text)


def man_blocks(commands: dict[str, Command], shared: Rows) -> dict[str, str]:
    def options(rows: Rows) -> list[str]:
        return [f".TP\n{roff(f'`{form}`')}\n{roff(text)}" for form, text in rows]

    lines = []
    for command in commands.values():
        lines.append(f".SS {roff(command.usage)}")
        for text in map(roff, command.description):
            lines.append(f".PP\n.EX\n{text}\n.EE" if text.startswith(" ") else f".PP\n{text}")
        lines += options(command.options)
    return {"commands": "\n".join(lines), "kernel options": "\n".join(options(shared))}


def filled(page: Path, blocks: dict[str, str], comment: Callable[[str], str]) -> str:
    """The page, with each block between the two comments that mark its place."""
    text = page.read_text()
    for name, block in blocks.items():
        begin, end = comment(f"from the help: {name}"), comment("end")
        before, found, rest = text.partition(begin + "\n")
        if not found or end not in rest:
            sys.exit(f"{page}: error: the page needs a line `{begin}`, and then `{end}`")
        text = f"{before}{found}{block}\n{rest[rest.index(end) :]}"
    return text


def main(ftc: str, check: bool) -> None:
    paths = sorted(Path("include/ft").glob("*.h"))
    headers = {path: entries(path) for path in paths if path.name != "ft.h"}
    commands = read_help(ftc)
    shared = take_kernel_options(commands)
    manual, man = Path("docs/ftc.md"), Path("docs/ftc.1")
    pages = {
        Path("docs/api.md"): api_page(headers),
        manual: filled(manual, markdown_blocks(commands, shared), "<!-- {} -->".format),
        man: filled(man, man_blocks(commands, shared), '.\\" {}'.format),
    }
    errors = [
        f"{path}: error: {name} has no comment"
        for path, found in headers.items()
        for entry in found
        for name in uncommented(entry)
    ]
    for page, text in pages.items():
        if not check:
            page.write_text(text)
        elif page.read_text() != text:
            errors.append(
                f"{page}: error: out of date; run `python3 scripts/reference.py build/ftc`"
            )
    sys.exit("\n".join(errors) or 0)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1:-1] not in ([], ["--check"]):
        sys.exit(__doc__)
    main(sys.argv[-1], "--check" in sys.argv)
