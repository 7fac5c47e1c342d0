"""The wheels that a package index lists for 64-bit x86 Windows and Linux."""

import ast
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version as Pep440
from pypi_simple import PYPI_SIMPLE_ENDPOINT, PyPISimple

from gpuready.basics.versions import Version, parse
from gpuready.model.snapshot import OsName
from maintenance.contents import TIMEOUT, Contents

_NAMED_GLIBCS = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}


class File(NamedTuple):
    """One tag of a wheel."""

    version: Pep440
    os: OsName
    tag: Tag
    is_yanked: bool
    contents: Contents

    @property
    def python(self) -> Version:
        """Empty if it serves later ones too."""
        is_for_one = self.tag.abi.startswith("cp3")
        return (3, int(self.tag.interpreter.removeprefix("cp3"))) if is_for_one else ()

    @property
    def glibc(self) -> Version:
        name = self.tag.platform.removesuffix("_x86_64")
        return parse(_NAMED_GLIBCS.get(name) or name.removeprefix("manylinux_").replace("_", "."))


def url_of_pips_index() -> str:
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    settings = dict(line.split("=", 1) for line in listing.splitlines())
    urls = (settings.get(f"{section}.index-url") for section in (":env:", "install", "global"))
    return next((ast.literal_eval(url) for url in urls if url), PYPI_SIMPLE_ENDPOINT)


class Index:
    def __init__(self, client: PyPISimple) -> None:
        self._client = client
        self._listed: dict[str, list[File]] = {}

    def files(self, distribution: str, pure: bool = False) -> list[File]:
        """With `pure`, a wheel that serves every system counts as one for Windows."""
        if distribution not in self._listed:
            self._listed[distribution] = list(self._list(distribution))
        return [file for file in self._listed[distribution] if pure or file.tag.platform != "any"]

    def releases(self, distribution: str, os: str) -> dict[Version, Contents]:
        """One wheel of each release that isn't yanked, the oldest release first."""
        files = sorted(self.files(distribution), key=lambda file: file.version)
        return {file.version.release: file.contents for file in files if file.os == os and not file.is_yanked}

    def _list(self, distribution: str) -> Iterator[File]:
        for link in self._client.get_project_page(distribution, timeout=TIMEOUT).packages:
            if link.package_type != "wheel":
                continue
            try:
                _, version, _, tags = parse_wheel_filename(link.filename)
            except InvalidWheelFilename:  # pip passes these over too
                continue
            if version.is_prerelease or version.local or len(version.release) > 3:
                continue
            contents = Contents(distribution, str(version), link.url, self._client.s)
            for tag in tags:
                is_linux = tag.platform.startswith("manylinux") and tag.platform.endswith("_x86_64")
                is_free_threaded = tag.abi.endswith("t")
                if (is_linux or tag.platform in ("win_amd64", "any")) and not is_free_threaded:
                    yield File(version, "linux" if is_linux else "windows", tag, link.is_yanked, contents)
