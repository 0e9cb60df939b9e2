"""usage: licences.py CONDA-ENVIRONMENT UNPACKED-WHEEL

Adds to a wheel the licence of each library that auditwheel bundled. Fails if one has no text, is
under the GPL, or comes from no package of conda-forge or Debian.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")


@dataclass
class Package:
    name: str
    origin: str
    licence: str
    texts: dict[str, Path]


def is_original(file: Path, bundled: Path) -> bool:
    """auditwheel puts the start of a library's SHA-256 into its name."""
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest()[:8] in bundled.name


def original_name(bundled: Path) -> str:
    return re.sub(r"-[0-9a-f]{8}\.", ".", bundled.name)


def conda_package(bundled: Path, environment: Path) -> Package | None:
    file = f"lib/{original_name(bundled)}"
    if not is_original(environment / file, bundled):
        return None
    for path in environment.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        if file in record["files"]:
            folder = Path(record["extracted_package_dir"], "info/licenses")
            texts = {str(t.relative_to(folder)): t for t in folder.rglob("*") if t.is_file()}
            # libjpeg-turbo's licence only points to this file for a part of its terms.
            texts |= {Path(f).name: environment / f for f in record["files"] if f.endswith(".ijg")}
            origin = f"conda-forge's {record['name']} {record['version']} {record['build']}"
            return Package(record["name"], origin, record.get("license", ""), texts)
    return None


def dpkg_query(*arguments: str) -> str:
    return subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True).stdout


def debian_package(bundled: Path) -> Package | None:
    for line in dpkg_query("--search", f"*/{original_name(bundled)}").splitlines():
        owner, file = line.split(": ", 1)
        name = owner.split(":")[0]
        notice = Path("/usr/share/doc", name, "copyright")
        if not is_original(Path(file), bundled) or not notice.is_file():
            continue
        licences: set[str] = set()
        for paragraph in notice.read_text().split("\n\n"):
            if re.match(r"Files:\s+(?!debian/|tests/)", paragraph):
                licences.update(re.findall(r"^License: (.+)", paragraph, re.MULTILINE))
        # Debian's notices leave out the full text of a common licence.
        common = [COMMON_LICENCES / licence.rstrip("+") for licence in licences]
        texts = {text.name: text for text in [notice, *common] if text.is_file()}
        source = dpkg_query("--show", "--showformat=${source:Package} ${source:Version}", owner)
        return Package(name, f"Debian's source {source}", " AND ".join(sorted(licences)), texts)
    return None


def main() -> None:
    environment, wheel = map(Path, sys.argv[1:])
    folder = next(wheel.glob("*.dist-info")) / "licenses"
    lines = []
    for bundled in sorted((wheel / "gpipe.libs").iterdir()):
        package = conda_package(bundled, environment) or debian_package(bundled)
        if not package or not package.licence or not package.texts:
            sys.exit(f"{bundled.name} may not be bundled: its licence or the text was not found")
        if re.search(r"(?<!L)GPL", package.licence):
            sys.exit(f"{bundled.name} may not be bundled: its licence is {package.licence}")
        for name, text in package.texts.items():
            copy = folder / package.name / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)
        lines.append(f"{bundled.name}: {package.licence}; from {package.origin}\n")
    (folder / "BUNDLED.txt").write_text(
        "The shared libraries in gpipe.libs, whose licences are in the folders here.\n"
        "This software is based in part on the work of the Independent JPEG Group.\n\n"
        + "".join(lines)
    )


if __name__ == "__main__":
    main()
