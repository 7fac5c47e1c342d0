"""The vendors' pages that advice points to."""

DRIVER_PAGE = "https://www.nvidia.com/en-us/drivers/"
CUDA_ARCHIVE = "https://developer.nvidia.com/cuda-toolkit-archive"
EARLIER_PYTORCH = "https://pytorch.org/get-started/previous-versions/"
RAPIDS_PAGE = "https://docs.rapids.ai/install"
WSL_GUIDE = "https://docs.nvidia.com/cuda/wsl-user-guide/"
VC_RUNTIME_PAGE = "https://learn.microsoft.com/en-us/cpp/windows/latest-supported-vc-redist"
PYTHON_PAGE = "https://www.python.org/downloads/"

CUDA_LICENCE = "https://docs.nvidia.com/cuda/eula/index.html"
CUDNN_LICENCE = "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/reference/eula.html"
VC_RUNTIME_LICENCE = "https://visualstudio.microsoft.com/license-terms/vs2022-cruntime/"
FFMPEG_LICENCE = "https://ffmpeg.org/legal.html"
PYTHON_LICENCE = "https://docs.python.org/3/license.html"


def cudnn_page(major: int) -> str:
    return "https://developer.nvidia.com/" + ("cudnn-archive" if major >= 9 else "rdp/cudnn-archive")
