"""The ctypes declarations against the headers."""

import ctypes
import re
import subprocess

from common import ROOT

import finetile as ft
from finetile import _capi

HEADERS = "".join(path.read_text() for path in ROOT.glob("include/ft/*.h"))
LETTERS = {
    "void": "v",
    "bool": "b",
    "double": "d",
    "int64_t": "l",
    "ft_value": "l",
    "ft_place": "@",
}


def letter(declaration):
    if "*" in declaration:
        return "s" if re.match(r"const char \*\w*$", declaration) else "p"
    return LETTERS.get(declaration.split()[0], "i")


def test_functions():
    declared = {}
    for result, name, parameters in re.findall(r"FT_API ([\w *]+?)(ft_\w+)\(([^;]*)\);", HEADERS):
        letters = [letter(p.strip()) for p in parameters.split(",")]
        if name == "ft_register_function":
            letters[2] = "p"
        declared[name] = f"{letter(result)} {''.join(letters).replace('v', '')}".strip()
    assert {name: declared[name] for name in _capi.SIGNATURES} == _capi.SIGNATURES
    operators = {name.removeprefix("ft_ops_") for name in declared if name.startswith("ft_ops_")}
    assert {name for name in operators if not hasattr(ft.ops, name)} == {"scalar"}


def test_structs():
    lines = ["#include <ft/ft.h>"]
    for name, kind in vars(_capi).items():
        if not name.startswith("ft_"):
            continue
        if name != "ft_tune_report":
            lines.append(f'_Static_assert(sizeof({name}) == {ctypes.sizeof(kind)}, "");')
        for field, field_kind in kind._fields_:
            offset, size = getattr(kind, field).offset, ctypes.sizeof(field_kind)
            lines.append(f'_Static_assert(offsetof({name}, {field}) == {offset}, "");')
            lines.append(f'_Static_assert(sizeof(({name} *)0)->{field} == {size}, "");')
    command = ["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
