"""`make install` gives a whole product that needs nothing from the source tree."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import tifffile


def make(build_tree, target, stage):
    # The options of an outer `make check`, its job server among them, are not for this one.
    environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS")}
    command = ["make", "-s", "-C", build_tree, target, f"DESTDIR={stage}", "prefix=/opt"]
    subprocess.run(command, env=environment, check=True)


def test_install_run_and_uninstall(gpipe, source, build_tree, scratch):
    stage = scratch / "stage"
    prefix = stage / "opt"
    make(build_tree, "install", stage)

    share = prefix / "share"
    assert (share / "man/man1/gpipe.1").is_file()
    assert (share / "bash-completion/completions/gpipe.bash").is_file()
    schema = (share / "gpipe/graph.schema.json").read_text(encoding="utf-8")
    assert json.loads(schema) == json.loads(gpipe("nodes", "--schema").stdout)
    for page in [source / "README.md", *source.glob("docs/*.md"), *source.glob("docs/**/*.png")]:
        assert (share / "doc/gpipe" / page.relative_to(source)).is_file()
    for example in source.glob("graphs/**/*.*"):
        assert (share / "gpipe" / example.relative_to(source)).is_file()
    assert os.access(share / "gpipe/graphs/slurm/submit.sh", os.X_OK)

    installed = prefix / "bin/gpipe"
    subprocess.run([installed, "sample", "sample.tif", "--size", "128"], check=True)
    subprocess.run([installed, "run", share / "gpipe/graphs/edges.yaml"], check=True)
    edges = tifffile.imread("out/edges.tif")
    assert edges.shape == (8, 128, 128) and 0 < edges.mean() < 128

    make(build_tree, "uninstall", stage)
    assert list(filter(Path.is_file, stage.rglob("*"))) == []


def test_the_manuals_c_program_is_built_against_the_installed_library(source, build_tree, scratch):
    make(build_tree, "install", scratch)
    libraries = scratch / "opt/lib"
    asked = ["--define-prefix", "--cflags", "--libs", libraries / "pkgconfig/gpipe.pc"]
    flags = subprocess.check_output(["pkg-config", *asked], text=True).split()
    makefile = (build_tree / "Makefile").read_text()
    flags += [f"-Wl,-rpath,{libraries}", *re.search(r"^CFLAGS =(.*)", makefile, re.M)[1].split()]
    page = (source / "docs/c.md").read_text(encoding="utf-8")
    Path("squares.c").write_text(re.search(r"```c\n(.*?)```", page, re.S)[1])
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "squares.c", *flags], check=True)
    said = subprocess.check_output(["./a.out"], text=True)
    assert said == "area 4\narea 1\n" and said in page

    header = (scratch / "opt/include/gpipe.h").read_text()
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", libraries / "libgpipe.so"])
    exported = set(re.findall(r" [A-Z] ([^_]\w+)", symbols.decode()))
    assert exported == set(re.findall(r"^\w.*\b(gpipe_\w+)\(", header, re.M))


def test_the_vector_kernels_compile_for_aarch64(source):
    """GCC 14 and 15 have crashed on them there."""
    compiler = shutil.which(os.environ.get("AARCH64_CC", "aarch64-linux-gnu-gcc"))
    if not compiler:
        pytest.skip("needs a cross compiler: aarch64-linux-gnu-gcc, or AARCH64_CC")
    flags = ["-std=c11", "-D_GNU_SOURCE", "-fsyntax-only", f"-I{source}"]
    subprocess.run([compiler, *flags, *source.glob("kernels/**/*_cpu.c")], check=True)
