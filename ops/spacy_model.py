"""Puts spaCy's English model into this environment, unless it is there: `python -m ops.spacy_model`."""

import importlib.util
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

MODEL = "en_core_web_sm"


def through_micromamba(micromamba: str, site_packages: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "model")
        command = [micromamba, "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge", "--no-deps"]
        if subprocess.run([*command, f"spacy-model-{MODEL}"]).returncode:
            return False
        # An environment without Python has its packages at the top, or under `site-packages`.
        package = min(prefix.rglob(f"{MODEL}/__init__.py"), key=lambda path: len(path.parts), default=None)
        if package is None:
            return False
        for folder in package.parent.parent.glob(f"{MODEL}*"):
            shutil.copytree(folder, site_packages / folder.name, dirs_exist_ok=True)
    return True


def main() -> None:
    if importlib.util.find_spec(MODEL):
        return
    print(f"Fetching spaCy's model {MODEL}.", file=sys.stderr)
    micromamba = shutil.which("micromamba")
    if not (micromamba and through_micromamba(micromamba, Path(sysconfig.get_path("purelib")))):
        sys.exit(subprocess.run([sys.executable, "-m", "spacy", "download", MODEL]).returncode)


if __name__ == "__main__":
    main()
