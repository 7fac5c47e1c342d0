"""A missing name is traced to the releases that have it."""

import shlex
import subprocess
import sys

import pytest

from tests.features.explain.samples import codes, explained

PORTABLE = '  File "C:\\ai\\python_embeded\\Lib\\site-packages\\{}\\b.py", line 3, in <module>\n'
FRAME = PORTABLE.format("asker")
NO_CACHE = "ImportError: cannot import name 'EncoderDecoderCache' from 'transformers'"


def steps(log):
    return explained(log).answers[0].advice


@pytest.mark.parametrize(
    ("error", "wanted"),
    [
        ("ImportError: cannot import name 'cached_download' from 'huggingface_hub'", "huggingface-hub<0.26"),
        ("AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'", "pillow<10"),
        ("ModuleNotFoundError: No module named 'pytorch_lightning.utilities.distributed'", "lightning<2"),
        ("TypeError: Client.__init__() got an unexpected keyword argument 'proxies'", "httpx<0.28"),
        ("ImportError: cannot import name 'HybridCache' from 'transformers'", "transformers>=4.44,<5"),
        ("ValueError: 'aimv2' is already used by a Transformers config", "transformers<4.54"),
        ("ModuleNotFoundError: No module named 'moviepy.editor'", "moviepy<2"),
        ("TypeError: Descriptors cannot be created directly.", "protobuf<3.21"),
        (
            """    if "const" in schema:\nTypeError: argument of type 'bool' is not iterable""",
            "pydantic<2.11",
        ),
        ("AttributeError: module 'numpy' has no attribute 'bool'", "numpy<1.24"),
        ("AttributeError: _ARRAY_API not found", "numpy<2"),
        ("ImportError: cannot import name 'UInt64Index' from 'pandas'", '"pandas<2.0" "numpy<2"'),
        ("ImportError: Numba needs NumPy 2.2 or less. Got NumPy 2.3.", "numpy<2.3"),
    ],
)
def test_a_removed_name_gets_an_update_first_and_then_the_releases_that_had_it(error, wanted):
    update, back = steps(FRAME + error)
    assert "asker" in update.title and not update.command
    assert "python_embeded" in back.command and wanted in back.command


@pytest.mark.parametrize(
    ("error", "wanted"),
    [
        (NO_CACHE, "transformers>=4.43,<5"),
        (
            "ImportError: tokenizers>=0.19,<0.20 is required for a normal functioning of this module, but "
            "found tokenizers==0.21.0.",
            "tokenizers>=0.19,<0.20",
        ),
        (
            "ValueError: The checkpoint has model type `qwen3` but Transformers does not recognize this "
            "architecture.",
            "transformers>=4.51,<5",
        ),
    ],
)
def test_a_later_name_gets_a_later_release_short_of_the_next_major(error, wanted):
    (step,) = steps(FRAME + error)
    assert step.command.endswith(f'"{wanted}"')


def test_a_program_that_pins_its_packages_keeps_them():
    restore, back = steps(
        'File "D:\\webui_forge\\system\\python\\lib\\site-packages\\peft\\a.py", line 1\n' + NO_CACHE
    )
    assert restore.command.endswith(r"-r webui\requirements_versions.txt")
    assert "earlier release of peft" in back.title and not back.command


@pytest.mark.parametrize(
    ("error", "wanted"),
    [
        ("AttributeError: module 'torch.library' has no attribute 'custom_op'", "torch>=2.4"),
        ("AttributeError: module 'torchaudio' has no attribute 'AudioMetaData'", "torchaudio>=2.1,<2.9"),
    ],
)
def test_pytorch_is_never_moved_with_a_plain_pip_line(error, wanted):
    advice = steps(FRAME + error)
    assert any(wanted in step.title for step in advice) and not any(step.command for step in advice)


def test_no_release_is_offered_that_this_python_has_no_build_of():
    advice = steps(f"Python version: 3.13.2\n{FRAME}AttributeError: _ARRAY_API not found")
    assert "Python 3.12 or earlier" in advice[-1].title and not any(step.command for step in advice)


@pytest.mark.parametrize(
    "log",
    [
        f"transformers==4.50.0\n{FRAME}{NO_CACHE}",
        PORTABLE.format("transformers") + NO_CACHE,
        FRAME + "ImportError: cannot import name 'EncoderDecoderCash' from 'transformers'",
        FRAME + "RuntimeError: module compiled against API version 0x13 but this version of numpy is 0x12",
        FRAME + "AttributeError: module 'sklearn' has no attribute 'inspection'",
        "TypeError: Trainer.__init__() got an unexpected keyword argument 'devices'",
        "ImportError: cannot import name 'load_metric' from 'datasets' (/home/ann/work/datasets.py)",
    ],
    ids=[
        *("the installed one has it", "it asks itself", "none has it", "NumPy is too old"),
        *("a submodule was not imported", "anyone's class", "one's own module"),
    ],
)
def test_no_release_is_named_on_a_guess(log):
    assert not any("<" in step.command for answer in explained(log).answers for step in answer.advice)


@pytest.mark.lab
@pytest.mark.skipif(sys.platform == "win32", reason="the command is read as a Linux shell would")
@pytest.mark.parametrize(
    ("installed", "code"),
    [
        ("jinja2==3.1.6", "from jinja2 import Markup"),
        ("typing-extensions==4.5.0", "from typing_extensions import TypeIs"),
        ("httpx==0.28.1", "import httpx; httpx.Client(proxies=None)"),
    ],
)
def test_the_command_cures_a_real_environment(tmp_path, installed, code):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    python = str(tmp_path / "venv" / "bin" / "python")
    (tmp_path / "app.py").write_text(code)
    run(sys.executable, "-m", "venv", "venv").check_returncode()
    run(python, "-m", "pip", "install", installed).check_returncode()
    result = explained(run(python, "app.py").stderr)
    assert codes(result)[0] == "companion-mismatch"
    run(python, *shlex.split(result.answers[0].advice[-1].command)[1:]).check_returncode()
    assert run(python, "app.py").returncode == 0


def test_a_half_loaded_package_is_not_called_old():
    log = "AttributeError: partially initialized module 'torchvision' has no attribute 'extension'"
    assert "different PyTorch" in explained(FRAME + log).answers[0].explanation
