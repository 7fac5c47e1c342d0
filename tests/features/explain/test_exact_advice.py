"""Where the right code is not enough: the answer must name the thing, or the release."""

import pytest

from tests.features.explain.samples import SAMPLES, explained

FRAME = '  File "C:\\ai\\python_embeded\\Lib\\site-packages\\a\\b.py", line 3\n'


def first(log):
    return explained(log).to_dict()["findings"][0]


@pytest.mark.parametrize(
    ("error", "earlier"),
    [
        ("ImportError: cannot import name 'cached_download' from 'huggingface_hub'", "huggingface-hub<0.26"),
        ("AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'", "pillow<10"),
        ("ModuleNotFoundError: No module named 'moviepy.editor'", "moviepy<2"),
        ("TypeError: Client.__init__() got an unexpected keyword argument 'proxies'", "httpx<0.28"),
        ("TypeError: Descriptors cannot be created directly.", "protobuf<3.21"),
        (
            """    if "const" in schema:\nTypeError: argument of type 'bool' is not iterable""",
            "pydantic<2.11",
        ),
    ],
)
def test_a_removed_name_gets_an_update_first_and_then_the_last_release_that_had_it(error, earlier):
    found = first(FRAME + error)
    update, back = found["fixes"]
    assert (found["code"], found["certainty"], update["command"]) == ("companion-mismatch", "decided", None)
    assert "python_embeded" in back["command"] and earlier in back["command"]


@pytest.mark.parametrize(
    "log",
    ["zsh: command not found: torchrun", "fish: Unknown command: torchrun", "sh: 1: torchrun: not found"],
)
def test_each_shell_s_missing_command_is_named(log):
    assert first(log)["explanation"] == "The terminal found no command named torchrun."


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a module's name given to pip", "opencv-python"),
        ("a web page saved as a model", "Download it again"),
        ("a misspelt allocator setting", "PYTORCH_CUDA_ALLOC_CONF"),
        ("conda under sudo", "without “sudo”"),
    ],
)
def test_the_first_step_is_the_cure(name, words):
    assert words in first(SAMPLES[name].log)["fixes"][0]["title"]


@pytest.mark.parametrize(
    "log",
    [
        "/bin/sh: 1: sox: not found\nRunning on local URL:  http://127.0.0.1:7860",
        "sh: 1: git: not found\nStarting server",
        "Warning: video export is disabled: No module named 'moviepy.editor'\nStarting server",
        "Downloading tensorflow-gpu-2.12.0.tar.gz (2.6 kB)\nSuccessfully installed tensorflow-gpu-2.12.0",
    ],
)
def test_a_program_that_went_on_is_not_called_broken(log):
    assert explained(log).outcome != "error"


def full_card(asked, own, folder):
    return first(
        f'  File "{folder}train.py", line 3\nCUDA out of memory. Tried to allocate {asked}. '
        "GPU 0 has a total capacity of 23.60 GiB of which 20.00 MiB is free. Including non-PyTorch memory, "
        f"this process has {own} memory in use."
    )


@pytest.mark.parametrize(
    ("asked", "own", "folder", "meaning"),
    [
        ("64.00 MiB", "23.10 GiB", "/home/a/", "too little free memory"),
        ("64.00 MiB", "1.20 GiB", "/home/a/", "other programs hold most"),
        ("64.00 MiB", "1.20 GiB", "C:\\a\\", "too little free memory"),
        ("96.00 GiB", "1.20 GiB", "/home/a/", "more memory than the whole card has"),
    ],
)
def test_the_figures_say_whose_memory_it_is(asked, own, folder, meaning):
    found = full_card(asked, own, folder)
    assert found["code"] == "gpu-memory-full" and meaning in found["explanation"]


def test_what_a_start_up_file_raised_counts_if_the_program_raises_it_too():
    error = "ModuleNotFoundError: No module named 'pkg_resources'\n"
    start_up = f"Error processing line 1 of /env/site-packages/a.pth:\n{error}Remainder of file ignored\n"
    assert explained(start_up).outcome == "harmless"
    assert first(start_up + FRAME + error)["code"] == "package-missing"
