"""The part of a piece of advice that a program can carry out. gpuready.fixes works out how."""

from msgspec import Struct

from gpuready.frameworks.base import Recipe
from gpuready.versions import Version


class ShowFolders(Struct, frozen=True):
    folders: tuple[str, ...]
    # Folders with a wrong copy, which these must come before.
    ahead_of: tuple[str, ...] = ()
    # The folders belong to this environment, or its search ignores PATH.
    this_python_only: bool = False


class RemoveEntries(Struct, frozen=True):
    variable: str
    entries: tuple[str, ...]


class SetVariable(Struct, frozen=True):
    name: str
    # None removes it.
    value: str | None


class InstallPackages(Struct, frozen=True):
    recipe: Recipe


class UnpackCudnn(Struct, frozen=True):
    cudnn: Version
    cuda: Version
    # No later minor will do.
    exact: bool = False


Remedy = ShowFolders | RemoveEntries | SetVariable | InstallPackages | UnpackCudnn
