"""Installs this checkout into the running Colab kernel. The first cell of each notebook runs it.

pip leaves a package alone if its version will do, so Colab keeps its own NumPy, Numba and CUDA where they
serve. Neither JupyterLab, DVC nor TensorFlow is installed.
"""

import importlib
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def versions():
    importlib.invalidate_caches()
    return {each.name: metadata.version(each.name) for each in metadata.distributions() if each.name}


def loaded(name, files):
    """By its files, since several packages can share one name, such as `cuda`.

    A module that a .pth file runs at start-up only shows the way to its package, and does not count.
    """
    record = (metadata.distribution(name).read_text("RECORD") or "").splitlines()
    own = {line.partition(",")[0] for line in record}
    return any(file in own and f"{file.removesuffix('.py')}.pth" not in own for file in files)


def module_files():
    """Each as the record of its package would name it."""
    paths = filter(
        None, (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    )
    return {path.rpartition("-packages/")[2] for path in paths}


before, files = versions(), module_files()
in_use = {name for name in before if loaded(name, files)} - {"cipherbench"}
cuda = "cuda13" if before.get("cuda-bindings", "").startswith("13.") else "cuda"
extras = f"studies,{cuda}" if shutil.which("nvidia-smi") else "studies"
command = [sys.executable, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}[{extras}]"]
if (pip := subprocess.run(command, capture_output=True, text=True)).returncode:
    raise RuntimeError(f"pip could not install cipherbench:\n{pip.stderr}")
sys.path.insert(0, str(ROOT / "src"))  # An editable install is otherwise seen only by a new process.

if replaced := sorted(
    name for name, version in versions().items() if name in in_use and version != before[name]
):
    raise RuntimeError(
        f"pip had to replace {', '.join(replaced)}, which this runtime had loaded. "
        "Choose Runtime > Restart session and run all."
    )
print(f"cipherbench is installed, from {ROOT}.")
