"""The steps outside the environment: the driver, WSL, and NVIDIA's system-wide libraries."""

from collections.abc import Iterator
from dataclasses import replace

from gpuready import tables
from gpuready.diagnosis import advice
from gpuready.diagnosis.commands import command_line, prepend_line
from gpuready.diagnosis.report import Advice
from gpuready.diagnosis.system_packages import build_tools_command, driver_command
from gpuready.planning import fitting
from gpuready.planning.choice import Choice, title_of
from gpuready.planning.computer import Computer, Toolkit, usual_toolkit
from gpuready.planning.releases import Release
from gpuready.planning.step import Step
from gpuready.snapshot import System
from gpuready.text import listed, tr
from gpuready.versions import show

_WSL_PAGE = "https://learn.microsoft.com/en-us/windows/wsl/install"
_PATCHED_TOOLKITS = ((8, 0), (9, 0), (9, 1), (9, 2))


def build_tools_steps(choice: Choice, computer: Computer) -> Iterator[Step]:
    """A distribution's driver package sees to these by itself; NVIDIA's toolkit installer doesn't."""
    if computer.windows or choice.libraries != "system" or not choice.release:
        return
    toolkit = tables.cuda_release(choice.release.cuda, computer.os)
    command = build_tools_command(computer.system) if computer.system else ""
    headers = "" if computer.wsl else " linux-headers-$(uname -r)"
    yield Step(
        "build-tools",
        tr("Install a compiler") if computer.wsl else tr("Install a compiler and the kernel headers"),
        tr(
            "CUDA {cuda} needs a 64-bit Linux, a card of compute capability {capability} or higher, and gcc. "
            "The driver is compiled against the kernel headers.",
            cuda=show(choice.release.cuda),
            capability=show(toolkit.oldest_capability if toolkit else ()),
        ),
        (
            Advice(
                tr("Run this in a terminal.") if command else tr("On Ubuntu or Debian, run this."),
                command or f"sudo apt install build-essential{headers}",
                needs_admin=True,
            ),
        ),
        bool(computer.has_build_tools or fitting.toolkit_for(choice.release, computer)),
    )


def driver_steps(choice: Choice, computer: Computer) -> Iterator[Step]:
    serves = fitting.driver_serves(choice.oldest_driver, computer)
    values = {
        "name": title_of(choice.goal, choice.release),
        "oldest": choice.oldest_driver,
        "has": computer.driver,
        "card": computer.card.name if computer.card else "",
    }
    if fitting.driver_is_too_new(computer):
        reason = tr("Driver {has} no longer supports the {card}. {name} needs {oldest} or newer.", **values)
    elif computer.driver and not serves:
        reason = tr("Driver {has} is too old: {name} on this card needs {oldest} or newer.", **values)
    elif computer.is_probed:
        reason = tr("Nothing computes on the {card} without it. {name} needs {oldest} or newer.", **values)
    else:
        reason = tr(
            "{name} needs driver {oldest} or newer. Skip this and the restart if the command nvidia-smi "
            "shows such a version.",
            **values,
        )
    tips = [tr("Game Ready and Studio drivers both have CUDA.")] if computer.windows or computer.wsl else []
    if choice.route == "wsl":
        tips.append(tr("Install it in Windows. Never install a driver inside WSL."))
    install = (advice.install_driver(computer.as_case()), *_driver_on_ubuntu(computer))
    trouble = computer.driver_trouble
    if trouble:  # first, since no driver installs onto a card that is switched off
        yield Step("driver-trouble", trouble.title, trouble.explanation, trouble.advice)
    else:
        yield Step("driver-trouble", tr("Put the driver's fault right"), "", done=True)
    yield Step("driver", tr("Install the NVIDIA driver"), reason, install, serves, tuple(tips))
    restart = Advice(tr("In PowerShell, run this, and open WSL again."), "wsl --shutdown")
    yield Step(
        "restart",
        tr("Restart WSL") if computer.wsl else tr("Restart the computer"),
        tr("A new driver takes over only after a restart."),
        (restart,) if computer.wsl else (),
        serves and (computer.driver_runs or bool(trouble)),
    )


def _driver_on_ubuntu(computer: Computer) -> Iterator[Advice]:
    """For a Linux that was only described, and is most likely this one."""
    if computer.platform == "linux" and not computer.system:
        retired = tables.retirement(computer.capability)
        command = driver_command(System("linux", distribution=("ubuntu",)), retired and retired.last_branch)
        yield Advice(tr("On Ubuntu, this installs that package."), command, needs_admin=True)


def wsl_steps(computer: Computer) -> Iterator[Step]:
    subsystem = computer.subsystem
    distribution = subsystem.distribution if subsystem else None
    is_installed = bool(subsystem and subsystem.is_installed)
    yield Step(
        "wsl",
        tr("Turn on WSL2"),
        tr("wsl.exe reports that it isn't installed.")
        if subsystem
        else tr("Skip this if “wsl -l -v” lists a Linux."),
        (
            Advice(
                tr("Right-click Start, open Terminal or PowerShell as an administrator, and run this."),
                "wsl --install",
                _WSL_PAGE,
                needs_admin=True,
            ),
        ),
        is_installed,
        (
            tr("The GPU needs Windows 11, or Windows 10 21H2 or later."),
            tr("Error 0x80370102 means that virtualisation is switched off in the PC's firmware settings."),
        ),
    )
    yield Step(
        "wsl-restart",
        tr("Restart the computer for WSL2"),
        tr("Windows finishes turning it on while it starts."),
        done=bool(distribution) or is_installed,
    )
    name = distribution.name if distribution else "Ubuntu"
    enter = Advice(
        tr("This opens its terminal, in your Linux home folder. The commands of the later steps go there."),
        command_line(["wsl", "--distribution", name, "--cd", "~"], windows=True).replace('"~"', "'~'"),
    )
    if distribution and distribution.version == 1:
        title = tr("Move {name} to WSL2", name=name)
        reason = tr("wsl.exe reports that it runs on WSL 1, which has no GPU.")
        first = Advice(tr("Run this in PowerShell. It can take a while."), f"wsl --set-version {name} 2")
    elif distribution:
        title, reason = tr("Start {name}", name=name), tr("It is installed, but didn't answer.")
        first = Advice(tr("Bring WSL up to date, in PowerShell."), "wsl --update")
    else:
        title = tr("Install Ubuntu in WSL2")
        reason = tr("WSL needs a Linux to run. If it says that Ubuntu already exists, go on to open it.")
        first = Advice(
            tr(
                "Run this in PowerShell, and choose a user name and password. The password shows nothing as "
                "you type."
            ),
            "wsl --install --distribution Ubuntu",
        )
    yield Step("wsl-distribution", title, reason, (first, enter), bool(subsystem and subsystem.linux))


def vc_runtime_steps(choice: Choice, computer: Computer) -> Iterator[Step]:
    if computer.windows:
        reason = tr("{name} can't be imported without it.", name=title_of(choice.goal, None))
        yield Step(
            "vc-runtime",
            tr("Install Microsoft's Visual C++ runtime"),
            reason
            if computer.is_probed
            else f"{reason} " + tr("Most PCs have it, and installing it again is harmless."),
            (
                Advice(
                    tr("Download and run the X64 installer."), url=tables.VC_RUNTIME_PAGE, needs_admin=True
                ),
            ),
            bool(computer.has_vc_runtime),
        )


def library_steps(choice: Choice, computer: Computer) -> Iterator[Step]:
    release = choice.release
    if choice.libraries != "system" or not release:
        return
    case, name = computer.as_case(), title_of(choice.goal, release)
    yield Step(
        "toolkit",
        tr("Install the CUDA {cuda} toolkit", cuda=show(release.cuda)),
        _why_this_toolkit(name, release, computer),
        (advice.install_toolkit(case, release.cuda),),
        fitting.toolkit_for(release, computer) is not None,
        tuple(_toolkit_tips(choice, release, computer)),
    )
    if release.cudnn:
        download = advice.install_cudnn(case, release.cudnn[: 1 if release.exact_cudnn else 3], release.cuda)
        if release.exact_cudnn:
            download = replace(download, title=f"{_only_this_cudnn(choice, release)} {download.title}")
        yield Step(
            "cudnn",
            tr("Download cuDNN {cudnn} for CUDA {cuda}", cudnn=show(release.cudnn), cuda=show(release.cuda)),
            tr("{name} runs its neural-network layers through it, and doesn't bring it.", name=name),
            (download,),
            fitting.cudnn_for(release, computer) is not None,
            (
                tr(
                    "Each CUDA has its own cuDNN download, under the same file names. Check the “for CUDA” "
                    "part."
                ),
            ),
        )
    yield _path_step(release, computer)


def _only_this_cudnn(choice: Choice, release: Release) -> str:
    return tr(
        "Take cuDNN 7.0.5, far down the archive's list: {name} crashes with 7.1 or later.",
        name=title_of(choice.goal, release),
    )


def _why_this_toolkit(name: str, release: Release, computer: Computer) -> str:
    reason = tr(
        "The published {name} needs CUDA {cuda}, and doesn't bring it.", name=name, cuda=show(release.cuda)
    )
    if others := [
        show(each.version) for each in computer.toolkits if not fitting.toolkit_for(release, computer)
    ]:
        reason += " " + tr("It can't use the CUDA {others} that is installed.", others=listed(others))
    return reason


def _toolkit_tips(choice: Choice, release: Release, computer: Computer) -> Iterator[str]:
    if release.cuda in _PATCHED_TOOLKITS:
        yield tr(
            "The page lists patches under the base installer. Run the base installer first, then each patch "
            "in order: they mend faults in cuBLAS."
        )
    if release.cuda < (11,):
        yield (
            tr(
                "Windows 10 is the right choice on Windows 11 too. If the installer fails, untick Visual "
                "Studio Integration."
            )
            if computer.windows
            else tr(
                "On a Linux that the page doesn't list, take the runfile and run it with “--silent --toolkit "
                "--override”, which leaves the driver alone."
            )
        )
    others = [each.version for each in computer.toolkits if not fitting.toolkit_for(release, computer)]
    if others or release.cuda < (11,):
        yield tr(
            "Using {other} instead means a build of {name} from source, which takes hours. Its "
            "prerequisites: that toolkit with nvcc and CUPTI, the cuDNN for it with its headers, {tools}, "
            "and the build tool that the release names (Bazel, for TensorFlow).",
            other=f"CUDA {show(max(others))}" if others else tr("any other CUDA"),
            name=title_of(choice.goal, None),
            tools=tr("a Visual Studio that the toolkit accepts")
            if computer.windows
            else tr("a gcc that the toolkit accepts, Python's headers"),
        )


def toolkit_in_use(release: Release, computer: Computer) -> Toolkit:
    return fitting.toolkit_for(release, computer) or usual_toolkit(fitting.toolkit_version(release), computer)


def library_folders(release: Release, computer: Computer) -> list[str]:
    folders = list(toolkit_in_use(release, computer).folders)
    if release.cudnn:
        cudnn = fitting.cudnn_for(release, computer)
        usual = r"C:\tools\cuda\bin" if computer.windows else "/opt/cudnn/cuda/lib64"
        folders.append(cudnn.folder if cudnn else usual)
    return list(dict.fromkeys(folders))


def _path_step(release: Release, computer: Computer) -> Step:
    folders, programs = library_folders(release, computer), toolkit_in_use(release, computer).programs
    tips = [
        tr("Terminals and editors that are open keep the old value until they are closed and opened again.")
    ]
    if release.cudnn and not fitting.cudnn_for(release, computer):
        tips.insert(0, tr("{folder} stands for wherever you unpack cuDNN's libraries.", folder=folders[-1]))
    if computer.windows:
        how = Advice(
            tr(
                "Search Start for “Edit environment variables for your account”, open Path, and add each of "
                "these with New. That makes them permanent."
            ),
            "\n".join(folders),
        )
    else:
        lines = [prepend_line("PATH", [programs])] if programs else []
        lines.append(prepend_line("LD_LIBRARY_PATH", folders))
        how = Advice(
            tr("Add these lines to the end of ~/.bashrc. That makes them permanent."), "\n".join(lines)
        )
    is_searched = all(computer.is_listed(each, computer.library_path) for each in folders)
    return Step(
        "path",
        tr("Add the libraries to PATH") if computer.windows else tr("Add CUDA to PATH and LD_LIBRARY_PATH"),
        tr("The toolkit's libraries, CUPTI and cuDNN are found only in the folders listed there."),
        (how,),
        is_searched and (not programs or computer.is_listed(programs, computer.program_path)),
        tuple(tips),
    )
