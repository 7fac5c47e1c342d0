"""Imports a framework and puts the workloads through it, on the GPU if it offers one."""

import importlib
import os
import sys
import time
import traceback
from typing import Any, Callable, Mapping, NamedTuple, Optional

from . import workloads
from .process import Arguments, Report, loaded_libraries

# `values` is nested lists; `device` is the framework's own word on where they were computed.
Result = NamedTuple("Result", [("values", Any), ("device", str), ("on_gpu", bool)])

# It brings every result of the workloads well within half a turn.
ANGLE_SCALE = 16.0


class TooOld(Exception):
    """The installed release lacks a call that our test needs, which is no fault in it."""


def failure() -> str:
    error, text = sys.exc_info()[1], traceback.format_exc()
    # CuPy wraps the loader's error in a banner, whose first line says nothing.
    if error and error.__cause__ and str(error).startswith("\n"):
        text += "".join(traceback.format_exception_only(type(error.__cause__), error.__cause__))
    return text[-6000:]


def through_libdevice(values: Any, sin: Any, cos: Any, atan2: Any) -> Any:
    """Gives the values back by a way that XLA can't simplify, and compiles for a GPU only with libdevice."""
    angles = values / ANGLE_SCALE
    return atan2(sin(angles), cos(angles)) * ANGLE_SCALE


def set_variables(arguments: Arguments, variables: Optional[Mapping[str, str]]) -> None:
    os.environ.update(variables or {})
    # Keras, which TensorFlow imports too, writes its settings file if there is none. A check changes nothing.
    folder = os.path.expanduser(os.environ.get("KERAS_HOME", "~/.keras"))
    if not os.path.exists(os.path.join(folder, "keras.json")):
        os.environ["KERAS_HOME"] = arguments["scratch"]


def test(
    report: Report,
    arguments: Arguments,
    module: str,
    make_runner: Callable[..., Any],
    variables: Optional[Mapping[str, str]] = None,
) -> None:
    """A runner has `on_gpu`, `matmul` and `convolution`, and may `report` more as it goes.

    One that can't take the usual inputs has `workload`, which gives its own with their answer.
    """
    set_variables(arguments, variables)
    report(stage="import")
    started = time.perf_counter()
    try:
        framework = importlib.import_module(module)
    except BaseException:
        report(failure=failure(), loaded=loaded_libraries())
        return
    report(
        stage="devices",
        imported=True,
        import_seconds=time.perf_counter() - started,
        loaded=loaded_libraries(),
    )
    while os.path.exists(arguments.get("gate", "")):  # our own probes still have the card
        time.sleep(0.01)
    try:
        runner = make_runner(framework, report, arguments)
    except TooOld:
        report(too_old_to_test=True)
        return
    except Exception:
        report(failure=failure(), loaded=loaded_libraries())
        return
    report(gpu_available=runner.on_gpu)
    done = []
    for name in ("matmul", "convolution"):
        report(stage=name)
        try:
            own = hasattr(runner, "workload")
            first, second, expected = runner.workload(name) if own else getattr(workloads, name)()
            result = getattr(runner, name)(first, second)
            error = workloads.relative_error(workloads.flatten(result.values), expected)
            done.append({"name": name, "device": result.device, "on_gpu": result.on_gpu, "error": error})
        except Exception:
            done.append({"name": name, "failure": failure()})
        report(workloads=done, loaded=loaded_libraries())
