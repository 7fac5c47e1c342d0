"""What people paste in place of an error: a list of devices or packages, a variable, a short session."""

import re

from msgspec.structs import replace

from gpuready.basics.text import tr
from gpuready.basics.versions import parse
from gpuready.features.explain.clues import ANY_DRIVER, Clue, Families, Kind
from gpuready.features.explain.families.no_gpu import without_gpu
from gpuready.features.explain.mentions import Mentions
from gpuready.features.explain.phrases import Hit

FAMILIES = Families()
# In a longer log these are a detail among many, and may be there by design.
_SHORT, _A_FEW_PACKAGES = 600, 2000


def _is_short(hit: Hit) -> bool:
    return len(hit.log) <= _SHORT


def _short_log_has(pattern: bytes, hit: Hit) -> bool:
    return _is_short(hit) and bool(re.search(pattern, hit.log.lower(0, _SHORT)))


@FAMILIES.reads(
    "Intel<|(R)> <UHD Graphics|HD Graphics|Iris|Arc>", "<AMD Radeon|Radeon RX|Microsoft Hyper-V Video>"
)
def _only_other_cards(hit: Hit, said: Mentions) -> Clue | None:
    names_nvidia = _short_log_has(rb"(?<!no)(?<!an)nvidia(?!-smi|driver|gpu|\.com)|basicdisplay", hit)
    if said.card or names_nvidia or not _is_short(hit):
        return None
    text = tr("The graphics cards that the log names are not NVIDIA's.")
    return Clue(Kind.COMPLAINT, "no-nvidia-gpu gpu-disabled", text)


@FAMILIES.reads("<ConfigManagerErrorCode|Problem Code|ProblemCode|Device Manager … Code><|:|=> {number}")
def _problem_code(hit: Hit, said: Mentions) -> Clue | None:
    causes = dict.fromkeys((10, 12, 22, 43, 45), "gpu-disabled") | dict.fromkeys((28, 31), "driver-missing")
    if hit.number not in causes:
        return None
    text = tr("Windows gives the device problem code {number}.", number=hit.number)
    return Clue(Kind.COMPLAINT, f"{causes[hit.number]} | {ANY_DRIVER}", text)


@FAMILIES.reads(
    "libcuda reported version is: {want} … kernel reported version is: {have}",
    "Kernel Module <|for x86_64~>{have} … modinfo{text}",
)
def _two_drivers(hit: Hit, said: Mentions) -> Clue | None:
    on_disk = re.search(r"version:([\d.]+)", hit["text"])
    want = on_disk[1] if on_disk else hit["want"]
    library, running = parse(want)[:2], hit.version("have")[:2]
    if not library or library == running:
        return None
    causes = "driver-needs-reboot driver-conflict" if library > running else "driver-conflict"
    text = tr("Driver {have} is running, but the one on the disk is {want}.", have=hit["have"], want=want)
    return Clue(Kind.CAUSE, causes, text)


@FAMILIES.reads("driver version<|:| is|=> {have}<|,|;> <|CUDA >runtime version<|:| is|=> {want}")
@FAMILIES.reads("Driver Version / Runtime Version {have} / {want}")
@FAMILIES.reads("Driver API Version: {have}, Runtime API Version: {want}")
def _driver_and_runtime(hit: Hit, said: Mentions) -> Clue | None:
    have, want = (hit.version(name)[0] for name in ("have", "want"))
    have, want = (number // 1000 if number > 999 else number for number in (have, want))
    if not have < want < 30:
        return None
    text = tr("The driver goes up to CUDA {have}, and the program uses {want}.", **hit.values)
    return Clue(Kind.COMPLAINT, "driver-too-old | driver-conflict" if have else "driver-missing", text)


@FAMILIES.reads("CUDA_VISIBLE_DEVICES<=|:>{text}")
def _chosen_gpu(hit: Hit, said: Mentions) -> Clue | None:
    value = hit["text"].lower().lstrip("'")
    saw_none = _short_log_has(rb"nocuda|no_device|available\(\)\)?:?false|count\(\)\)?:?0", hit)
    # Ollama lists the variable whether or not it is set.
    if not saw_none or re.match(r"0|gpu|mig|none|unset|notset|all|ggml", value):
        return None
    text = tr("CUDA_VISIBLE_DEVICES is empty or leaves out GPU 0, and the program sees no GPU.")
    return Clue(Kind.COMPLAINT, "gpu-hidden", text)


@FAMILIES.reads("nvidia<-|_>cudnn<-|_>cu<11|12|13>", "cupy<-|_>cuda<11|12|13>", "tensorflow<-|_><cpu|gpu>")
def _two_editions(hit: Hit, said: Mentions) -> Clue | None:
    package = re.sub(r"(\d\d|[cg]pu)$", "", hit.words)
    listed = re.findall(rf"{package}(\d\d|[cg]pu)x?(?:~|==|-)?\d+\.\d", hit.words + hit.after(300))
    if len(set(listed)) < 2 or "uninstall" in hit.before(300) + hit.after(300):
        return None
    text = tr("The list has two editions of one package, and both install the same files.")
    # In a report of everything that is installed, it seldom has to do with the trouble.
    kind = Kind.COMPLAINT if len(hit.log) <= _A_FEW_PACKAGES else Kind.WARNING
    return Clue(kind, "packages-overlap | cudnn-mixed", text)


@FAMILIES.reads("torch<|==|->{version}+cu{number} … torch<vision|audio><|==|->{want}+cu{have}")
def _two_cudas(hit: Hit, said: Mentions) -> Clue | None:
    if hit["number"][:3] == hit["have"][:3] or not _is_short(hit):
        return None
    return Clue(
        Kind.COMPLAINT, "companion-mismatch", tr("An add-on was built for another CUDA than PyTorch.")
    )


@FAMILIES.reads(
    "<32 bit (Intel)|('32bit', 'WindowsPE')|platform : win-32|calcsize('P') 8 32|calcsize('P') 8) 32>"
)
def _small_python(hit: Hit, said: Mentions) -> Clue:
    return Clue(
        Kind.COMPLAINT, "python-32-bit", tr("This Python is 32-bit, and no framework is built for that.")
    )


@FAMILIES.reads("<-32/Lib|-32/python.exe|-32/Scripts>")
def _small_python_failed(hit: Hit, said: Mentions) -> Clue | None:
    around = hit.before(1000) + hit.after(1000)
    is_ours = re.search("torch|tensorflow|onnxruntime|jax|cupy|cuda", around)
    return _small_python(hit, said) if is_ours and "error" in around else None


@FAMILIES.reads("PATH=<C:|'C:|%>{text}")
def _search_path(hit: Hit, said: Mentions) -> Clue | None:
    # A command that sets it is meant to hold quotes and names.
    if re.search(r"(set|setx|_|python)'?$", hit.before(8)):
        return None
    if not re.search(r";%\w+%|;'[a-z]:[^';]*;|;[^';]*';", hit.after(2000)):
        return None
    return Clue(Kind.WARNING, "path-broken", tr("PATH holds a stray quote, or a name that was not expanded."))


@FAMILIES.reads(*(f"2.{minor}.{{number}} []" for minor in range(10, 30)))
def _version_and_no_gpu(hit: Hit, said: Mentions) -> Clue | None:
    said = replace(said, tensorflow=said.tensorflow or parse(hit.words[:4]))
    return without_gpu(Kind.FALLBACK, said, "tensorflow") if _is_short(hit) else None


@FAMILIES.reads("<None False|False None>")
def _no_cuda_version(hit: Hit, said: Mentions) -> Clue | None:
    if not _short_log_has(rb"torch|^[12]\.\d+\.\d", hit):
        return None
    return Clue(Kind.COMPLAINT, "cpu-only-build | no-nvidia-gpu", tr("PyTorch gives no CUDA version."))


@FAMILIES.reads("<where|where.exe> nvcuda.dll")
def _stray_driver_file(hit: Hit, said: Mentions) -> Clue | None:
    folders = re.findall(r"[a-z]:([^:]{0,260})/nvcuda\.dll", hit.after(900))
    if all("/windows/sys" in folder for folder in folders):
        return None
    text = tr("There is a copy of the driver's nvcuda.dll outside Windows' own folders.")
    return Clue(Kind.COMPLAINT, "driver-conflict", text)


@FAMILIES.reads("+cu{number}<|~{version}> False")
def _build_and_no_gpu(hit: Hit, said: Mentions) -> Clue:
    return without_gpu(Kind.FALLBACK, said, "pytorch")
