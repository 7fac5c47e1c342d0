"""What a large log costs to explain: python benchmarks/explain_speed.py [MEGABYTES [KIND...]]

Each kind of log is read from a file in a new process, with the cause at its end. The memory is what that adds
to the peak of a process that has explained one line. Linux only.
"""

import json
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path

from watched import peak_megabytes

from gpuready import logs
from gpuready.control import Control
from gpuready.explain.answering import explain
from gpuready.explain.reading import Reading

CAUSE = "\nOMP: Error #15: Initializing libiomp5md.dll\n"
STEP = "2026-01-05 10:14:02 INFO epoch 3 step {0} loss=0.{0} lr=3e-4 device=cuda:0\n"
KINDS = {
    "training log": STEP,
    "UTF-16": STEP,
    "notebook": STEP,
    "GBK": "第 {0} 步 找不到指定的文件\nstep {0}\n",
    "CJK and emoji": "第 {0} 步 🚀 損失は下がっています\n",
    "progress bars": "\r\x1b[32m {0}it |████▌     | [00:12<00:15, 3.61it/s]\x1b[0m",
    "random": "{1}\n",
    "one line": "step {0} loss 0.{0} ",
    "tracebacks": 'Traceback (most recent call last):\n  File "/e/site-packages/a.py", line {0}\nError: x\n',
    "begun phrases": "NVIDIA-SMI Could not find Loaded runtime CuDNN library: {0} ",
    "one word": "cudnn",
    "numbers": "1 ",
    "colour codes": "\x1b[\x1b]",
    "blank lines": "\n",
}


def write(kind: str, size: int, path: Path) -> None:
    noise = random.Random(0)
    start, end = '{"cells": [{"outputs": [{"text": [', json.dumps(CAUSE) + "]}]}]}"
    with path.open("w", encoding=kind if kind in ("UTF-16", "GBK") else "utf-8", newline="") as file:
        file.write(start if kind == "notebook" else "")
        for first in count(0, 200):
            if file.tell() > size - 2**16:
                break
            lines = (KINDS[kind].format(n, noise.randbytes(30).hex()) for n in range(first, first + 200))
            file.writelines((json.dumps(line) + ",\n" for line in lines) if kind == "notebook" else lines)
        file.write(end if kind == "notebook" else CAUSE)


def measure(path: Path) -> str:
    explain(Reading(logs.from_text(CAUSE), Control()))
    start, before = time.process_time(), peak_megabytes()
    result = explain(Reading(logs.from_file(path), Control()))
    assert result.answers[0].code == "openmp-duplicate"
    return f"{time.process_time() - start:5.1f} s {peak_megabytes() - before:5.1f} MB"


if __name__ == "__main__":
    size = int(float(sys.argv[1] if sys.argv[1:] else 20) * 2**20)
    for kind in sys.argv[2:] or KINDS:
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as child:
            write(kind, size, log := Path(folder, "log"))
            print(f"{kind:<14} {child.submit(measure, log).result()}", flush=True)
