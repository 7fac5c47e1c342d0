"""Which package a message is about: the one that it names, or whose file or frame failed."""

import re

from gpuready.catalogue.package import Package
from gpuready.catalogue.tables import CATALOGUE
from gpuready.features.explain.phrases import Hit
from gpuready.model.requirements import leading_name

_IN_PACKAGE = re.compile(r"-packages/(\w{1,60})([\w/.]{0,40})")
# PyTorch loads an add-on's compiled part on its behalf, and passes its calls on.
_GO_BETWEEN = re.compile(r"torch/(_ops|_classes|library|_library|autograd/function|utils/cpp_extension)")
_OTHER_NAMES = {"flashattention": "flash_attn", "paddlepaddle": "paddle", "libtriton": "triton"}
# Compiled against PyTorch, and in no table of ours.
_UNLISTED = re.compile(
    r"exllama(v\d)?|detectron2|pytorch3d|nunchaku|mamba_ssm|causal_conv1d|auto_gptq|awq|flashinfer|apex"
    r"|torch_(scatter|sparse|cluster)|torchtext|nvdiffrast|tinycudann|gsplat|natten|kaolin|spconv"
)
_RAPIDS = re.compile(r"(lib|pylib|dask-)?(cudf|cuml|cugraph|rmm|raft(?=-cu)|cuvs)(-cu\d+)?$")
_TRACEBACK = 3000
# “apex” and “awq” turn up inside other words.
_SHORT_NAME = 4
_LOOKS_UP = re.compile(r"^<?frozen|/importlib/|',line\d+,in(__getattr__|_get_module)")
_LAST_TRACEBACK = re.compile(rb"(?s)^.*Traceback\(most")
_OUTSIDE_PYTHON = re.compile(rb"File'(?![^']*(?:-packages|/[lL]ib)/|<?frozen)([^']*/[^']*)'")
_EXTENSION = re.compile(rb"/(?:custom_nodes|extensions)/([^/]{1,80})")


def add_on_named(module: str) -> Package | None:
    """flash_attn_2_cuda belongs to flash_attn."""
    name = module.lower().replace("-", "_")
    rows = (row for row in CATALOGUE.packages.values() if row.role == "add-on")
    return next(
        (
            row
            for row in rows
            if name == row.module
            or (name.startswith(f"{row.module}_") and row.built_on)
            or module in (row.name, *row.distributions)
        ),
        None,
    )


def distribution_of(module: str) -> str:
    """Our best word for it. It is shown, and never installed."""
    top = module.partition(".")[0]
    if row := add_on_named(top):
        return row.name
    for own, requirement in CATALOGUE.modules.items():
        if f"{module}.".lower().startswith(f"{own.lower()}."):
            return leading_name(requirement)
    unlisted = _UNLISTED.match(top.lower())
    return (unlisted[0] if unlisted else top.lower()).replace("_", "-").strip("-")[:60]


def is_compiled_add_on(package: str) -> bool:
    row = add_on_named(package)
    return bool(row.core or row.compiled_as if row else _UNLISTED.match(package.replace("-", "_")))


def is_linux_only(package: str) -> bool:
    row = add_on_named(package)
    return "linux-only" in row.traits if row else is_of_rapids(package)


def is_of_rapids(package: str) -> bool:
    return bool(_RAPIDS.match(package))


def is_framework(package: str) -> bool:
    rows = (row for row in CATALOGUE.packages.values() if row.role == "framework")
    return any(package in (row.module, *row.distributions) for row in rows)


def failing_package(hit: Hit) -> str:
    """Of the file that the message names, or else of the innermost frame. Empty if that is in no package."""
    frames = hit.before(_TRACEBACK).rpartition("traceback(most")[2]
    # Any other exception in between has ended that traceback.
    frames = re.split(r"error:(?=.{300})", frames)[-1]
    paths = [*re.split(r"file'", frames), hit.words + hit.after(260).partition("traceback")[0]]
    for index, path in enumerate(reversed(paths)):
        found = _IN_PACKAGE.findall(path)
        if found and not _GO_BETWEEN.match("".join(found[-1])):
            return distribution_of(found[-1][0])
        if index and not found and not re.match(r"frozen|[^']*/(ctypes|importlib)/|[^']*/subprocess", path):
            return ""
    return ""


def asking_package(hit: Hit) -> str:
    """Of the innermost frame that does more than look a name up. Empty if that is in no package."""
    frames = re.split(r"file'", hit.before(_TRACEBACK).rpartition("traceback(most")[2])[1:]
    frame = next((frame for frame in reversed(frames) if not _LOOKS_UP.search(frame)), "")
    found = _IN_PACKAGE.findall(frame.partition("'")[0])
    return distribution_of("".join(found[-1]).replace("/", ".")) if found else ""


def failing_extension(hit: Hit) -> str:
    """Its folder, if the last frame outside the packages is in one. It is shown, and enters no command."""
    frames = _LAST_TRACEBACK.sub(b"", hit.log.cased(hit.start - _TRACEBACK, hit.start))
    found = _EXTENSION.search(next(reversed(_OUTSIDE_PYTHON.findall(frames)), b""))
    return found[1].decode(errors="replace") if found else ""


def add_on_in(words: str) -> str:
    """The first that these flat words name."""
    modules = {row.module: row.module for row in CATALOGUE.packages.values() if row.role == "add-on"}
    modules |= {found[0]: found[0] for found in _UNLISTED.finditer(words) if len(found[0]) > _SHORT_NAME}
    places = ((words.find(name), module) for name, module in (modules | _OTHER_NAMES).items())
    return distribution_of(min((place for place in places if place[0] >= 0), default=(0, ""))[1])
