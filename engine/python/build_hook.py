"""Compiles the shared library when pip builds the package.

GPIPE_CONFIGURE holds options for configure. GPIPE_PREBUILT names a library to pack instead.
"""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "libgpipe.so.1"
PRODUCTS = shutil.ignore_patterns("*.o", "*.fatbin", "*.fatbin.d", ".deps", ".dirstamp")


def output_words(*command: str) -> list[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.split()
    except OSError:
        return []


def local_architectures() -> str:
    """Chooses as quickstart does, because each architecture takes minutes to compile."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/local/cuda/bin"])
    nvcc = shutil.which(os.environ.get("NVCC", "nvcc"), path=path)
    known = output_words(nvcc, "--list-gpu-code") if nvcc else []
    found = output_words("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    usable = {gpu.replace(".", "") for gpu in found} & {code.removeprefix("sm_") for code in known}
    return ",".join(sorted(usable, key=int)) or "75"


def advice(source: Path) -> str:
    packages = re.findall(r'build_packages="([^"]+)"', (source / "quickstart").read_text())[0]
    return (
        "If a compiler or a library is missing, this installs it on Debian or Ubuntu:\n"
        f"    sudo apt-get install {' '.join(packages.split())}\n"
        "GPIPE_CONFIGURE holds options for configure, such as --without-cuda; see docs/install.md."
    )


def compile_library(tree: Path) -> Path:
    # Of an option that is given twice, configure takes the last.
    options = [f"--with-cuda-arch={local_architectures()}"]
    options += shlex.split(os.environ.get("GPIPE_CONFIGURE", ""))
    for command in (
        ["autoreconf", "--install"],
        ["./configure", "--quiet", *options],
        ["make", f"-j{len(os.sched_getaffinity(0))}", LIBRARY],
    ):
        print(shlex.join(command), flush=True)
        try:
            subprocess.run(command, cwd=tree, env={"CFLAGS": "-O2", **os.environ}, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SystemExit(f"gpipe cannot be built: {error}\n{advice(tree)}") from None
    return tree / LIBRARY


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Loading this file has left its bytecode in the source.
        shutil.rmtree(Path(__file__).with_name("__pycache__"), ignore_errors=True)
        self.scratch = tempfile.TemporaryDirectory(prefix="gpipe-")
        try:
            library = os.environ.get("GPIPE_PREBUILT") or compile_library(self.copy_source())
        except BaseException:
            self.scratch.cleanup()
            raise
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
        if version == "editable":
            beside_package = Path(self.root, "engine/python/gpipe", LIBRARY)
            # A running Python may have the old one mapped, so it is not overwritten.
            beside_package.unlink(missing_ok=True)
            shutil.copy(library, beside_package)
        else:
            build_data["force_include"][str(library)] = f"gpipe/{LIBRARY}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def copy_source(self) -> Path:
        """autoreconf writes beside configure.ac, so it is given a copy."""
        tree = Path(self.scratch.name)
        for name in self.metadata.hatch.build_targets["sdist"]["only-include"]:
            source = Path(self.root, name)
            if source.is_dir():
                shutil.copytree(source, tree / name, ignore=PRODUCTS)
            else:
                shutil.copy(source, tree)
        return tree
