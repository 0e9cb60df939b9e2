"""What describes the command line keeps up with it."""

import re
import shutil
import subprocess

import pytest

OPTION = r"--[a-z][a-z-]*"


@pytest.fixture(scope="module")
def options(gpipe):
    """By command; those of gpipe itself are under the empty name."""

    def listed(*command):
        return set(re.findall(rf"^  ({OPTION})", gpipe(*command, "--help").stdout, re.M))

    commands = re.findall(r"^  ([a-z]+) ", gpipe("--help").stdout, re.M)
    found = {"": listed(), **{command: listed(command) for command in commands}}
    assert "--shard" in found["run"]
    return found


def complete(gpipe, source, *words):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _gpipe "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "-", source / "docs/gpipe.bash", gpipe.path, *words]
    return set(subprocess.check_output(command, text=True).split())


def test_the_man_page_has_an_entry_for_each_command_and_option(source, options):
    text = (source / "docs/gpipe.1").read_text(encoding="utf-8").replace("\\-", "-")
    entries = "\n".join(re.findall(r"^\.TP\n(.*)", text, re.M))
    assert set(re.findall(OPTION, entries)) == set().union(*options.values())
    assert set(re.findall(r"^\.B ([a-z]+)$", entries, re.M)) == options.keys() - {""}


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_formats_without_warnings(source):
    command = ["groff", "-man", "-ww", "-Tutf8", "-z", source / "docs/gpipe.1"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_the_manual_has_a_row_for_each_command_and_option(source, options):
    text = (source / "docs/cli.md").read_text(encoding="utf-8")
    assert set(re.findall(rf"^\| `({OPTION})", text, re.M)) == set().union(*options.values())
    assert set(re.findall(r"^\| `gpipe ([a-z]+)", text, re.M)) == options.keys() - {""}


def test_completion_offers_the_commands_and_their_own_options(gpipe, source, options):
    assert complete(gpipe, source, "") == options.keys() - {""}
    for command, own in options.items():
        assert complete(gpipe, source, *command.split(), "--") == own


def test_completion_of_values(gpipe, source):
    assert complete(gpipe, source, "run", "--backend", "c") == {"cuda", "cpu"}
    assert complete(gpipe, source, "nodes", "b") == {"bin", "blur"}
    assert complete(gpipe, source, "run", "gr") == set()


def test_the_node_reference_is_not_stale(gpipe, source):
    stored = (source / "docs/nodes.md").read_text(encoding="utf-8")
    assert stored == gpipe("nodes", "--markdown").stdout, "run `make docs`"
