"""CUDA's own errors, which every framework passes on by name, by number or as CUDA's sentence."""

import re

from msgspec.structs import replace

from gpuready.basics.text import tr
from gpuready.basics.versions import cuda_from_number, show
from gpuready.catalogue.tables import CATALOGUE
from gpuready.features.explain.clues import ANY_CARD, ANY_DRIVER, Clue, Families, Kind, Reader
from gpuready.features.explain.families.builds import no_code_for_card
from gpuready.features.explain.mentions import Mentions
from gpuready.features.explain.phrases import Hit
from gpuready.model.report import Advice

FAMILIES = Families()
_BY_NUMBER: dict[int, Reader] = {}


def _error(numbers: tuple[int, ...], kind: Kind, causes: str, meaning: str, *phrases: str) -> None:
    FAMILIES.add(kind, causes, meaning, *phrases)
    _BY_NUMBER.update(dict.fromkeys(numbers, FAMILIES.readers[-1][1]))


@FAMILIES.reads(
    "cuInit: UNKNOWN ERROR ({number})",
    "<cudaGetDeviceCount returned|cudaGetDeviceCount failed with|cuInit returned|cuInit failed with><|:| "
    "error| code> {number}",
    "<CUDA failure|CUDA error|cuda runtime error|CUDA driver error|cudaError><|:| code|=><|(>{number}",
    "<already set an error? Error|Call to cuInit results in error|cuda driver library init "
    "failure:|cuInit err:> {number}",
    "<CUDA initialization failure with error|Failed to initialize CUDA><|:> {number}",
    "<cudart init failure:|cuInit(0) failed: error|cuInit:> {number}",
)
def _by_number(hit: Hit, said: Mentions) -> Clue | None:
    return by_number(hit.number, hit, said)


def by_number(number: int, hit: Hit, said: Mentions) -> Clue | None:
    return _BY_NUMBER[number](hit, said) if number in _BY_NUMBER else None


@FAMILIES.reads(
    "<no kernel image is available|CUDA_ERROR_NO_BINARY_FOR_GPU|cudaErrorNoKernelImageForDevice>",
    "<invalid device function|cudaErrorInvalidDeviceFunction|device kernel image is invalid>",
    "<CUDA_ERROR_INVALID_IMAGE|no kernel images available|no kernel image available>",
    "<CUDA_ERROR_INVALID_PTX|a PTX JIT compilation failed|has no device code compatible with CUDA arch>",
)
def _no_kernel(hit: Hit, said: Mentions) -> Clue:
    clue = no_code_for_card(said)
    if hit.words.startswith("devicekernel") and not CATALOGUE.has(
        "card.newer-than-most-builds", said.capability
    ):
        # The code was compiled on the spot, for this very card, by a newer CUDA than the driver's.
        is_fresh = "triton" in hit.before(40) or not said.has_python
        first = "driver-too-old" if is_fresh else f"{clue.likely[0]} driver-too-old"
        return replace(clue, causes=f"{first} {clue.causes}")
    return clue


@FAMILIES.reads(
    "<no CUDA-capable device is detected|CUDA_ERROR_NO_DEVICE|cudaErrorNoDevice|No CUDA GPUs are available>",
    "No visible GPU devices",
)
def _no_device(hit: Hit, said: Mentions) -> Clue:
    causes = "gpu-hidden no-nvidia-gpu driver-missing"
    if said.wsl:
        causes = "wsl-linux-driver gpu-hidden driver-missing"
    elif (
        re.search("numba|cuinitresultsin", hit.before(200) + hit.words) and said.os != "windows"
    ):  # it picks a driver library by a search of its own
        causes = "wsl-linux-driver gpu-hidden driver-conflict"
    elif said.driver_level:
        causes = "gpu-hidden driver-conflict driver-stuck"
    return Clue(Kind.FAILURE, f"{causes} | {ANY_DRIVER}", tr("CUDA started, but was shown no GPU."))


@FAMILIES.reads(
    "Unable to init GPU: unknown error",
    "<cuInit failed:|cuInit():|cudaGetDeviceCount failed:> unknown error",
    "<CUDA unknown error|CUDA_ERROR_UNKNOWN|cudaErrorUnknown|CUDA driver initialization failed>",
    "<failed to initialize CUDA:|CUDA error:|CUDA failed with error|cuInit: UNKNOWN ERROR (999) |(30 vs. "
    "0)|(999 vs. 0)> unknown error",
)
def _unknown(hit: Hit, said: Mentions) -> Clue:
    causes = "driver-stuck driver-needs-reboot gpu-disabled"
    if said.os == "windows":
        causes = "driver-stuck compute-failed gpu-disabled"
    elif said.wsl:
        causes = "driver-stuck wsl-linux-driver"
    text = tr(
        "The driver answered “unknown error”. That is about the driver, whatever else the message suggests."
    )
    return Clue(Kind.FAILURE, f"{causes} | {ANY_DRIVER}", text)


@FAMILIES.reads("NVIDIA driver on your system is too old")
def _too_old_for_pytorch(hit: Hit, said: Mentions) -> Clue:
    found = re.match(r"\(foundversion(\d{4,5})", hit.after(20))
    level = cuda_from_number(int(found[1])) if found else ()
    text = tr("The driver is older than this PyTorch's CUDA needs.")
    if level:
        text = tr(
            "The driver goes up to CUDA {level}, and this PyTorch needs a later one.", level=show(level)
        )
    return Clue(Kind.CAUSE, "driver-too-old | driver-conflict", text, cuda=said.build_cuda)


_BY_NUMBER |= {
    98: _no_kernel,
    200: _no_kernel,
    209: _no_kernel,
    218: _no_kernel,
    100: _no_device,
    999: _unknown,
    30: _unknown,  # its number before CUDA 10.1
    38: _no_device,
}
_error(
    (34,),
    Kind.CAUSE,
    "driver-conflict | driver-missing",
    "The toolkit's stub of the driver library, which is only for linking, was loaded in place of the real "
    "one.",
    "<CUDA driver is a stub library|CUDA_ERROR_STUB_LIBRARY|cudaErrorStubLibrary>",
    "You should always run with libnvidia-ml.so that is installed with your",
)
_error(
    (35,),
    Kind.CAUSE,
    f"driver-too-old driver-missing driver-conflict | {ANY_DRIVER}",
    "The driver is older than this CUDA needs. CUDA says the same when there is no driver at all.",
    "CUDA driver version is insufficient",
    "<driver version is insufficient for CUDA runtime|cudaErrorInsufficientDriver>",
    "CUDA_ERROR_INSUFFICIENT_DRIVER",
)
_error(
    (36, 222),
    Kind.CAUSE,
    "driver-too-old | driver-conflict",
    "This program was built with a newer CUDA than the driver understands.",
    "<PTX was compiled with an unsupported toolchain|CUDA_ERROR_UNSUPPORTED_PTX_VERSION>",
    "cudaErrorUnsupportedPtxVersion",
    "<API call is not supported in the installed CUDA driver|cudaErrorCallRequiresNewerDriver>",
    "likely using older driver or on CPU machine",
)
_error(
    (46,),
    Kind.CAUSE,
    "gpu-busy gpu-memory-full driver-stuck",
    "The GPU would not take on another program.",
    "<devices are|device(s) is/are|device is/are> busy or unavailable",
    "<cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE>",
)
_error(
    (101,),
    Kind.CAUSE,
    "gpu-hidden not-a-setup-problem",
    "The program asked for a GPU number that it can't see. CUDA counts only NVIDIA's cards, from 0, so "
    "Task Manager's “GPU 1” is often its number 0.",
    "<invalid device ordinal|CUDA_ERROR_INVALID_DEVICE|cudaErrorInvalidDevice:|Error: Invalid device id>",
    "<device = 0 && device num_gpus INTERNAL ASSERT|but torch.cuda.device_count() is 0>",
)
_error(
    (500, 801),
    Kind.FAILURE,
    f"driver-too-old gpu-too-old-for-build driver-conflict | {ANY_DRIVER} {ANY_CARD}",
    "The driver turned down a call that the program needs.",
    "<named symbol not found|CUDA_ERROR_NOT_FOUND>",
    "<cudaErrorNotSupported|CUDA_ERROR_NOT_SUPPORTED>",
)
_error(
    (304,),
    Kind.FAILURE,
    f"gpu-hidden blocked-by-policy driver-conflict | {ANY_DRIVER}",
    "The system refused something that CUDA needs, as a sandbox or a container's limits can (error 304).",
    "<OS call failed or operation not supported|CUDA_ERROR_OPERATING_SYSTEM|cudaErrorOperatingSystem>",
)


@FAMILIES.reads("<Error 500|CUDA failure 500>: named symbol not found")
def _part_of_the_driver_left_out(hit: Hit, said: Mentions) -> Clue:
    text = tr("CUDA didn't start, as a part of the driver is absent. An old Docker Desktop leaves one out.")
    todo = Advice(
        tr("Update Docker Desktop, or NVIDIA's Container Toolkit. Install no driver in the container.")
    )
    return Clue(Kind.CAUSE, f"driver-conflict driver-too-old | {ANY_DRIVER}", text, advice=(todo,))


@FAMILIES.reads("CUDA error: operation not supported")
def _not_supported(hit: Hit, said: Mentions) -> Clue:
    if not (said.program and said.program.title == "ComfyUI"):
        return _BY_NUMBER[801](hit, said) or no_code_for_card(said)
    text = tr("Virtual and older GPUs refuse the way in which ComfyUI asks for memory.")
    todo = Advice(tr("Add --disable-cuda-malloc to the command that starts ComfyUI."))
    title = tr("This GPU may not support ComfyUI's memory setting")
    return Clue(
        Kind.FAILURE,
        f"compute-failed gpu-too-old-for-build driver-too-old | {ANY_DRIVER}",
        text,
        advice=(todo,),
        title=title,
    )


_error(
    (802,),
    Kind.CAUSE,
    "fabric-manager-missing",
    "CUDA says that the system is not yet initialised (error 802). Earlier calls in the program are not "
    "to blame.",
    "<system not yet initialized|CUDA_ERROR_SYSTEM_NOT_READY|cudaErrorSystemNotReady>",
    "<fabric manager NVIDIA GPU driver interface version|Failed to start NVIDIA fabric manager>",
    "nvidia-fabricmanager.service: Failed",
)
_error(
    (803,),
    Kind.CAUSE,
    "driver-conflict driver-needs-reboot",
    "The driver library that was loaded is not from the driver that is running (error 803).",
    "<unsupported display driver / cuda driver combination|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH>",
    "cudaErrorSystemDriverMismatch",
)
_error(
    (804,),
    Kind.CAUSE,
    "driver-conflict driver-too-old driver-needs-reboot",
    "A driver library newer than the running driver was loaded, often from a “compat” folder (error 804).",
    "<forward compatibility was attempted on non|CUDA_ERROR_COMPAT_NOT_SUPPORTED>",
    "cudaErrorCompatNotSupportedOnDevice",
)
_error(
    (2,),
    Kind.CAUSE,
    "gpu-memory-full",
    "The GPU had too little free memory for what was asked.",
    "<CUDA|CUDA error:|CUDA failed with error|cudaMalloc failed:|(2 vs. 0)|GPU|CUDA driver error:|CUDA "
    "runtime error:> out of memory",
    "<CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|torch.OutOfMemoryError|cuda.OutOfMemoryError>",
    "OutOfMemoryError Traceback (most",
    "<OOM when allocating tensor|RESOURCE_EXHAUSTED: Out of memory|ResourceExhaustedError>",
    "<Out of memory allocating|RESOURCE_EXHAUSTED: Failed to allocate>",
    "that can be stored in KV cache",
    "<std::bad_alloc: out_of_memory|cudaErrorOutOfMemory|Out of memory while trying to allocate>",
    "<Failed to allocate memory for requested buffer|Allocation on device|Dst tensor is not initialized>",
    "<unable to allocate CUDA|failed to allocate CUDA|No available memory for the cache blocks>",
    "Free memory on device … is less than",
    "<No executable batch size found|model submodule will be offloaded to disk>",
    "<Error Code 2: OutOfMemory|Some modules are dispatched on the CPU or the disk>",
    "<smaller than requested bytes of|get_temporary_buffer failed>",
)
_error(
    (710,),
    Kind.CAUSE,
    "not-a-setup-problem | compute-failed",
    "A check inside a GPU kernel failed, nearly always because a label or an index is out of range. "
    "The same code on the CPU names the line.",
    "<device-side assert triggered|cudaErrorAssert|CUDA_ERROR_ASSERT|srcIndex srcSelectDimSize>",
    "block: [… Assertion '",
)
_error(
    (700, 716),
    Kind.FAILURE,
    "not-a-setup-problem compute-failed gpu-memory-full",
    "A GPU kernel touched memory that is not its own.",
    "<an illegal memory access was encountered|CUDA_ERROR_ILLEGAL_ADDRESS|cudaErrorIllegalAddress>",
    "misaligned address",
)
_error(
    (702,),
    Kind.CAUSE,
    "display-watchdog | compute-failed",
    "A GPU kernel ran for longer than the display's watchdog allows.",
    "<launch timed out and was terminated|CUDA_ERROR_LAUNCH_TIMEOUT|cudaErrorLaunchTimeout>",
)
_error(
    (214, 715, 719),
    Kind.FAILURE,
    f"compute-failed not-a-setup-problem driver-stuck | {ANY_CARD} gpu-disabled",
    "A GPU kernel was stopped partway.",
    "<unspecified launch failure|CUDA_ERROR_LAUNCH_FAILED|cudaErrorLaunchFailure>",
    "an illegal instruction was encountered",
    "uncorrectable ECC error",
    "CUDA_ERROR_ECC_UNCORRECTABLE",
    "CUDA_ERROR_ILLEGAL_INSTRUCTION",
)
_error(
    (3,),
    Kind.FAILURE,
    f"not-a-setup-problem driver-stuck driver-conflict driver-too-old | {ANY_DRIVER}",
    "CUDA could not be initialised. That often happens in a process forked after CUDA was first used.",
    "CUDA failed with error initialization error",
    "<CUDA error: initialization error|CUDA_ERROR_NOT_INITIALIZED|cudaErrorInitializationError>",
    "(3 vs. 0) initialization error",
)
_error(
    (303, -1),
    Kind.FAILURE,
    f"driver-missing no-nvidia-gpu | {ANY_DRIVER}",
    "The library of NVIDIA's driver could not be loaded.",
    "cuInit: CUresult(-1)",
    "<CUDA_ERROR_SHARED_OBJECT_INIT_FAILED|cudaErrorSharedObjectInitFailed>",
)
