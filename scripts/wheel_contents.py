"""Adds to an unpacked wheel the headers that parsing needs, and notices for all that it carries.

usage: wheel_contents.py FOLDER
"""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

HEADER_PACKAGES = ["libc6-dev", "linux-libc-dev", "libdlpack-dev"]
CLANG_PACKAGE = "libclang-common-19-dev"
LINKED_IN = ["libisl-dev"]
# What every Linux has, and auditwheel therefore leaves out.
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def copy_headers(package: str, folder: str, destination: Path) -> None:
    """Those of one architecture go beside the others."""
    pattern = rf"{folder}/(?:{sysconfig.get_config_var('MULTIARCH')}/)?(.*)"
    for path in output("dpkg-query", "--listfiles", package).splitlines():
        if (match := re.fullmatch(pattern, path)) and Path(path).is_file():
            (destination / match[1]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, destination / match[1])


def packages_of_libraries(package: Path) -> set[str]:
    needed = re.findall(r"(\S+) => (/\S+)", output("ldd", *package.glob("*.so*")))
    outside = {Path(path).resolve() for name, path in needed if not SYSTEM.match(name)}
    names = {f"*/lib/{path.parent.name}/{path.name}" for path in outside if path.parent != package}
    return {
        line.partition(":")[0] for line in output("dpkg-query", "--search", *names).splitlines()
    }


def write_notices(packages: set[str], folder: Path) -> None:
    folder.mkdir(parents=True)
    form = "${Package} ${Version}, from the source package ${source:Package} ${source:Version}\n"
    (folder / "README").write_text(
        "This wheel carries files of the Debian packages below. Their copyright files are here,\n"
        "with the licences that those refer to. `apt-get source NAME=VERSION` gives the source.\n"
        "The shared libraries, in finetile.libs, differ only in their names and search paths, and\n"
        "may be replaced.\n\n" + output("dpkg-query", "--show", "--showformat", form, *packages)
    )
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"{package}.copyright")
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")


def main(tree: Path) -> None:
    package = tree / "finetile"
    copy_headers(
        CLANG_PACKAGE, "/usr/lib/llvm-19/lib/clang/19/include", package / "headers/clang/include"
    )
    for name in HEADER_PACKAGES:
        copy_headers(name, "/usr/include", package / "headers/system")
    carried = packages_of_libraries(package) | {CLANG_PACKAGE, *HEADER_PACKAGES, *LINKED_IN}
    write_notices(carried, next(tree.glob("*.dist-info")) / "licenses/third-party")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
