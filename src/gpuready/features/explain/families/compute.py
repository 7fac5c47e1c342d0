"""Failures of cuDNN, cuBLAS and the like, whose status names say little."""

import re

from gpuready.basics.text import tr
from gpuready.catalogue.tables import CATALOGUE
from gpuready.features.explain.clues import ANY_CARD, ANY_DRIVER, ANY_LIBRARY, Clue, Families, Kind
from gpuready.features.explain.families.builds import TOO_NEW, TOO_OLD, newer_than_its_cuda
from gpuready.features.explain.mentions import Mentions
from gpuready.features.explain.phrases import Hit
from gpuready.model.report import Advice

FAMILIES = Families()
_LITTLE_MEMORY = 2**28
_ANYTHING = f"gpu-memory-full not-a-setup-problem compute-failed {ANY_CARD} {ANY_LIBRARY} {ANY_DRIVER}"
_ANYTHING += " libdevice-missing build-tools-missing companion-mismatch precision-unsupported"


def _by_free_memory(causes: str, hit: Hit) -> str:
    """XLA prints how much memory was free, which settles whether that was the trouble."""
    found = re.search(r"memoryusage:(\d{1,15})bytesfree", hit.after(300))
    if not found:
        return causes
    others = causes.replace("gpu-memory-full", "")
    return f"gpu-memory-full {others}" if int(found[1]) < _LITTLE_MEMORY else f"{others} cudnn-mixed"


def _failure(causes: str, meaning: str, said: Mentions, kind: Kind = Kind.FAILURE) -> Clue:
    if newer_than_its_cuda(said) or (
        CATALOGUE.has("card.newest-for-consumers", said.capability) and not said.build_cuda
    ):
        causes = f"{TOO_NEW} {causes}"
    return Clue(kind, f"{causes} | {_ANYTHING}", meaning)


@FAMILIES.reads(
    "CUDNN_STATUS_NOT_INITIALIZED", "<Possibly insufficient driver version|Cannot create cuDNN handle>"
)
def _cudnn_not_started(hit: Hit, said: Mentions) -> Clue | None:
    if hit.words.startswith("possibly") and "cudnn_status_not_init" in hit.before(500):
        return None
    causes = "driver-too-old driver-conflict gpu-memory-full"
    if "vs.0)" in hit.before(12):  # Caffe
        causes = "driver-conflict driver-too-old cudnn-wrong-version"
    elif said.frameworks[:1] == ("pytorch",):
        causes = "gpu-memory-full cudnn-wrong-version driver-conflict"
    return _failure(
        _by_free_memory(causes, hit), tr("cuDNN was loaded, but could not start on the GPU."), said
    )


@FAMILIES.reads(
    "<CUDNN_STATUS_INTERNAL_ERROR|CUDNN_STATUS_ALLOC_FAILED|Failed to get convolution algorithm>",
    "No algorithm worked",
    "<Unable to find a valid cuDNN algorithm|DNN library is not found|DNN library initialization failed>",
    "Fail to find the dnn",
)
def _cudnn_gave_up(hit: Hit, said: Mentions) -> Clue:
    causes = "gpu-memory-full cudnn-wrong-version compute-failed"
    if hit.words.startswith("dnn"):
        causes = "cudnn-wrong-version gpu-memory-full cudnn-missing"
    kind = Kind.FAILURE if hit.words.startswith("cudnn_") else Kind.SYMPTOM
    return _failure(_by_free_memory(causes, hit), tr("cuDNN could not set up its work."), said, kind)


@FAMILIES.reads(
    "<FIND|GET> was unable to find an engine", "<CUDNN_FE failure|No execution plans support the graph>"
)
def _no_engine(hit: Hit, said: Mentions) -> Clue:
    old = bool(CATALOGUE.retirement(said.capability))
    causes = f"{TOO_OLD * old} cudnn-mixed gpu-memory-full cudnn-incomplete"
    return _failure(causes, tr("cuDNN found no way to run this operation."), said)


@FAMILIES.reads(
    "CUBLAS_STATUS_<ALLOC_FAILED|NOT_INITIALIZED>",
    "<failed to create cublas handle|cuBLAS … resource allocation failed>",
)
def _cublas_not_started(hit: Hit, said: Mentions) -> Clue:
    text = tr(
        "cuBLAS could not start. It is also where an earlier fault, such as an index out of range, comes "
        "to light."
    )
    return _failure("gpu-memory-full not-a-setup-problem cuda-shadowed", text, said)


@FAMILIES.reads(
    "<CUDNN|CUBLAS>_STATUS_<EXECUTION_FAILED|MAPPING_ERROR>",
    "<CUBLAS_STATUS_INTERNAL_ERROR|CUSOLVER_STATUS_INTERNAL_ERROR|CUFFT_INTERNAL_ERROR>",
    "CURAND_STATUS_LAUNCH_FAILURE",
    "Blas <GEMM|SGEMM|xGEMM|xGEMMBatched|GEMV> launch failed",
    "<cuSolver internal error|cuDNN launch failure|CUSPARSE_STATUS_INTERNAL_ERROR>",
)
def _kernel_failed(hit: Hit, said: Mentions) -> Clue:
    causes = f"compute-failed gpu-memory-full {TOO_NEW}"
    if hit.words.startswith("blas"):
        causes = f"gpu-memory-full {TOO_NEW} compute-failed"
    elif hit.words.startswith(("cusolver", "cufft")):
        causes = "gpu-memory-full cuda-shadowed cuda-wrong-version"
    elif "cublas_status_execution" in hit.words:
        causes = f"not-a-setup-problem {TOO_NEW} compute-failed"
    elif hit.words.endswith("cudart") or hit.after(7) == "_cudart":
        causes = f"{TOO_OLD} compute-failed gpu-memory-full"
    return _failure(causes, tr("One of NVIDIA's libraries failed while it was computing."), said)


@FAMILIES.reads(
    "<CUDNN_STATUS_BAD_PARAM|CUDNN_STATUS_NOT_SUPPORTED>",
    "CUBLAS_STATUS_<INVALID_VALUE|NOT_SUPPORTED>",
    "CUBLAS STATUS NOT SUPPORTED",
)
def _refused(hit: Hit, said: Mentions) -> Clue | None:
    if "planfailedwithacudnnexception" in hit.before(160):
        return None
    causes = "not-a-setup-problem cudnn-wrong-version compute-failed"
    if hit.before(16) == "failedwithstatus":  # CTranslate2, whose 8-bit products new cards refuse
        causes = f"precision-unsupported {TOO_NEW} cuda-shadowed"
    elif "cuda_r_16bf" in hit.after(300) and not CATALOGUE.has("card.computes-in-bfloat16", said.capability):
        causes = "precision-unsupported cuda-shadowed compute-failed"
    elif hit.words.startswith("cublas"):
        causes = f"cuda-shadowed not-a-setup-problem {TOO_NEW}"
    return _failure(
        causes, tr("One of NVIDIA's libraries refused the shapes or types that it was given."), said
    )


@FAMILIES.reads(
    "<CUDA_ERROR_INVALID_HANDLE|CUDA_ERROR_INVALID_VALUE|CUDA_ERROR_INVALID_CONTEXT>",
    "<RuntimeError: CUDA error:|AcceleratorError: CUDA error:|cuDNN error:|CUDA failure |CUDNN failure >",
    "CUDA failed with error",
    "<Check failed: error == cudaSuccess|Check failed: status == CU|CUDARuntimeError:|CUDADriverError:>",
    "JIT compilation failed",
    "<Display driver nvlddmkm stopped responding|NCCL error … unhandled cuda error>",
)
def _unspecified(hit: Hit, said: Mentions) -> Clue:
    text = tr("A call to the GPU failed, with an error that we don't know more about.")
    return _failure(f"compute-failed {TOO_NEW} not-a-setup-problem", text, said, Kind.SYMPTOM)


@FAMILIES.reads("invalid value encountered in cast")
def _black_picture(hit: Hit, said: Mentions) -> Clue | None:
    if "uint8" not in hit.after(100) and not said.program:
        return None
    text = tr("The picture held values that are not numbers, and so comes out black.")
    todo = tr(
        "Start it without its speed-ups, such as SageAttention and --fast. If it remains, have the VAE "
        "compute in fp32."
    )
    advice = (Advice(todo),) * bool(re.search("sageattention|--fast", hit.before(5000)))
    return Clue(Kind.FALLBACK, "precision-unsupported wrong-results not-a-setup-problem", text, advice=advice)


@FAMILIES.reads("Allocator (GPU_… ran out of memory trying to allocate")
def _allocator(hit: Hit, said: Mentions) -> Clue | None:
    if "freed_by_count" in hit.after(40) or "notafailure" in hit.after(120):
        return None
    return Clue(Kind.CAUSE, "gpu-memory-full", tr("The GPU had too little free memory for what was asked."))
