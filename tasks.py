"""Runs GPU Ready and its tests from a checkout, doing all the set-up. Needs only Python 3.10 or newer.

python tasks.py app [ARGUMENTS]    open the app, or run one of its commands
python tasks.py menu [--remove]    put it in the Linux applications menu
python tasks.py test [--all]       run the tests; --all adds the lab
python tasks.py lint               ruff, mypy for both systems, and the import direction
python tasks.py golden             record today's answers in tests/golden, and show what changed
python tasks.py tables             refresh resources/tables from published wheels, and show what changed
python tasks.py names [PACKAGE]    rewrite resources/names from published wheels
python tasks.py generate           rebuild the PTX and the demo snapshots
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

QT_PACKAGES = (
    "libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 "
    "libxcb-shape0 libxkbcommon-x11-0 fonts-dejavu-core"
)
INSTALLER_PACKAGES = "gcc-mingw-w64-x86-64-win32 nsis"
LAB_PACKAGES = (
    "clang desktop-file-utils fish gcc git kmod libc6-dev openssl rpm wine wine64 xauth xvfb zsh "
    + INSTALLER_PACKAGES
)
# Qt's wheels need this glibc. Every other dependency has one for 2.17.
WINDOW_GLIBC, WINDOW_PACKAGES = (2, 28), ("pyside6", "pyqtgraph")
SIDE_BY_SIDE = ("--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal")


def run(*command: str | Path) -> None:
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def install_system_packages(packages: str) -> None:
    """Only as root on Debian or its kin. Elsewhere, the app and the tests each say what they lack."""
    if sys.platform == "win32" or not shutil.which("apt-get") or os.geteuid() != 0:
        return
    query = ["dpkg-query", "--show", "--showformat", "${db:Status-Status}\n", *packages.split()]
    states = subprocess.run(query, capture_output=True, text=True).stdout.split()
    if states.count("installed") < len(packages.split()):
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        subprocess.call(["apt-get", "update", "-qq"], stdout=sys.stderr)
        install = ["apt-get", "install", "-qq", "-y", "--no-install-recommends", *packages.split()]
        subprocess.call(install, stdout=subprocess.DEVNULL)


def is_too_old_for_qt() -> bool:
    name, version = platform.libc_ver() if sys.platform == "linux" else ("", "")
    return name == "glibc" and tuple(map(int, version.split(".")[:2])) < WINDOW_GLIBC


def require_qt() -> None:
    if is_too_old_for_qt():
        sys.exit(
            "That needs Qt, for which this Linux is too old. The commands work: python tasks.py app check"
        )


def prepare(extra: str = "") -> None:
    if extra:
        require_qt()
    stamp = VENV / f"installed-{extra or ('commands' if is_too_old_for_qt() else 'app')}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {VENV} ...", file=sys.stderr)
    if (
        not PYTHON.exists()
        or subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode
    ):
        make_environment()
    if is_too_old_for_qt():
        install_without_window()
    else:
        run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else ".")
    stamp.write_text(wanted)


def install_without_window() -> None:
    """No marker in pyproject.toml can ask for a glibc, so the choice is made here."""
    install = (str(PYTHON), "-m", "pip", "install", "--quiet", "--no-warn-conflicts")
    run(*install, "--no-deps", "--editable", ".")
    query = "from importlib.metadata import requires; print(*requires('gpuready'), sep='\\n')"
    declared = subprocess.check_output([PYTHON, "-I", "-c", query], text=True).splitlines()
    wanted = [
        line for line in declared if "extra ==" not in line and not line.lower().startswith(WINDOW_PACKAGES)
    ]
    # An older release that has a wheel, rather than a newer one that would have to be compiled.
    run(*install, "--only-binary", ":all:", *wanted)


def make_environment() -> None:
    if subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True).returncode:
        install_system_packages("python3-venv")  # Debian's Python comes without it
    run(sys.executable, "-m", "venv", "--clear", VENV)


def app(arguments: Sequence[str]) -> None:
    if (not arguments or arguments[0] == "demo") and not is_too_old_for_qt():
        install_system_packages(QT_PACKAGES)
    prepare()
    # In the caller's own folder, where relative paths and their project's Python are.
    with subprocess.Popen([str(PYTHON.with_name("gpuready")), *arguments]) as process:
        try:
            sys.exit(process.wait())
        except KeyboardInterrupt:
            sys.exit(process.wait())  # it got the same Ctrl+C, and is ending its children


def menu(arguments: Sequence[str]) -> None:
    require_qt()
    install_system_packages(QT_PACKAGES)
    prepare()
    run(PYTHON, ROOT / "installer/desktop_entry.py", *arguments)


def test(arguments: Sequence[str]) -> None:
    with_lab = "--all" in arguments
    install_system_packages(f"{QT_PACKAGES} {LAB_PACKAGES}" if with_lab else QT_PACKAGES)
    prepare("test")
    options = [*SIDE_BY_SIDE, *([] if with_lab else ["-m", "not lab"])]
    qt_loads = subprocess.run([PYTHON, "-c", "import PySide6.QtWidgets"], capture_output=True).returncode == 0
    if not qt_loads and not os.environ.get("CI"):
        print(f"The window's tests are left out: Qt needs these packages: {QT_PACKAGES}", file=sys.stderr)
        options += ["-p", "no:pytest-qt", "--ignore", "tests/gui"]
    run(PYTHON, "-m", "pytest", *options, *(argument for argument in arguments if argument != "--all"))


def lint(arguments: Sequence[str]) -> None:
    prepare("test")
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    for system in ("linux", "win32"):
        run(PYTHON, "-m", "mypy", "--platform", system, "--cache-dir", f".mypy_cache/{system}")
    run(PYTHON.with_name("lint-imports"))


def golden(arguments: Sequence[str]) -> None:
    prepare("test")
    run(PYTHON, "-m", "tests.golden.answers")
    run("git", "--no-pager", "diff", "--stat", "tests/golden/answers")


def tables(arguments: Sequence[str]) -> None:
    prepare("tables")
    run(PYTHON, "-m", "maintenance", *arguments)


def names(arguments: Sequence[str]) -> None:
    prepare("tables")
    run(PYTHON, "-m", "maintenance.names", *arguments)


def generate(arguments: Sequence[str]) -> None:
    install_system_packages(LAB_PACKAGES)
    prepare("test")
    run(PYTHON, "-m", "tests.lab.ptx")
    run(PYTHON, "-m", "tests.stories")
    run(PYTHON, "-m", "tests.maintenance.findings_page")
    run(PYTHON, "-m", "tests.features.speed.examples")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (app, menu, test, lint, golden, tables, names, generate)}
    if sys.version_info < (3, 10) or len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](sys.argv[2:])
