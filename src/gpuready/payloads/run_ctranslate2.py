"""CTranslate2 only runs whole models, and loads NVIDIA's libraries only when one runs."""

import contextlib
import importlib
import tempfile
from typing import Any, List, Tuple

from .framework_test import Result, TooOld, test
from .process import Arguments, Report, loaded_libraries
from .whisper_model import Whisper

WIDTH, FRAMES = 128, 40
# Unloading a model from the GPU is known to crash on Windows, so none ever is.
LOADED = []  # type: List[Any]


class Runner:
    def __init__(self, ctranslate2: Any, report: Report, arguments: Arguments) -> None:
        whisper = getattr(getattr(ctranslate2, "models", None), "Whisper", None)
        if not hasattr(whisper, "encode"):
            raise TooOld("GPU Ready needs Whisper.encode, which came in CTranslate2 3.10")
        self.ctranslate2, self.numpy = ctranslate2, importlib.import_module("numpy")
        self.scratch = arguments["scratch"]
        # A ROCm build also calls its device "cuda".
        self.on_gpu = ctranslate2.get_cuda_device_count() > 0 and not any(
            "amdhip" in path.lower() for path in loaded_libraries()
        )

    def workload(self, name: str) -> Tuple[Any, Any, List[float]]:
        """The encoder is two convolutions, and then a layer of matrix products."""
        whisper = Whisper(self.numpy, WIDTH, FRAMES, layers=1)
        if name == "convolution":
            whisper.silence_layers()
        return whisper, whisper.sound, whisper.encoded().ravel().tolist()

    def load(self, whisper: Whisper, device: str, precision: str = "float32") -> Any:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            whisper.save(folder)
            LOADED.append(self.ctranslate2.models.Whisper(folder, device=device, compute_type=precision))
        return LOADED[-1]

    def encode(self, whisper: Whisper, sound: Any) -> Result:
        model = self.load(whisper, "cuda" if self.on_gpu else "cpu")
        features = self.ctranslate2.StorageView.from_array(sound)
        in_place = model.encode(features)  # where it leaves a result is where it computed it
        values = self.numpy.array(model.encode(features, to_cpu=True))
        device = getattr(in_place, "device", model.device)  # in older releases, only the model says
        return Result(values.tolist(), device, device == "cuda")

    matmul = convolution = encode


def preload(arguments: Arguments) -> None:
    if arguments.get("preload"):
        with contextlib.suppress(Exception):
            importlib.import_module("torch")


def run(report: Report, arguments: Arguments) -> None:
    preload(arguments)
    test(report, arguments, "ctranslate2", Runner)
