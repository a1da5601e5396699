"""The commands of a visit to a card, and which of them have been recorded for the present kernels.

This module needs only the standard library, so that it answers on any machine and at once.
"""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMANDS = {
    "images": ["speed", "multilevel_gpu"],
    "files": ["aes_platforms"],
    "tags": ["tag_speed", "financial_datasets"],
    "checks": ["tests", "sanitizer"],
}
"""The steps of each. Every command begins with the known answers of the kernels that it is going to use."""
DONE = "done"


def kernel_digest(kernels: Path = ROOT / "src/cipherbench/crypto/kernels") -> str:
    """Of the GPU kernels and the round functions that they import.

    Comments, docstrings, imports and the names of files make no machine code, so they do not count.
    """
    trees = {path: ast.parse(path.read_bytes()) for path in kernels.glob("cuda/*.py")}
    waiting = list(trees.values())
    while waiting:
        for name in _imported_names(waiting.pop()):
            if (path := kernels / f"{name}.py").is_file() and path not in trees:
                trees[path] = ast.parse(path.read_bytes())
                waiting.append(trees[path])
    texts = sorted(ast.unparse(_OnlyCode().visit(tree)) for tree in trees.values())
    # Releases of Python differ in the brackets, quotes and spaces that they write for one tree.
    plain = "".join(texts).translate(str.maketrans("", "", "()'\" "))
    return hashlib.sha256(plain.encode()).hexdigest()[:12]


def _imported_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module:
            package, _, module = node.module.rpartition(".")
            if module == "kernels":
                yield from (alias.name for alias in node.names)
            elif package.endswith(".kernels"):
                yield module


class _OnlyCode(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Import(self, node: ast.AST) -> None:
        return None

    visit_ImportFrom = visit_Import


def write_outcome(folder: Path, step: str, outcome: str, card: str, seconds: float) -> None:
    facts = {"outcome": outcome, "kernels": kernel_digest(), "card": card, "seconds": f"{seconds:.0f}"}
    lines = [f"{name}: {value}\n" for name, value in facts.items()]
    (folder / f"outcome-{step}.txt").write_text("".join(lines), "utf-8")


def labels_with(step: str, recorded: Path) -> list[str]:
    """The recorded runs in which this step was done with the present kernels."""
    wanted = {f"outcome: {DONE}", f"kernels: {kernel_digest()}"}
    # A step that was repeated during one visit has further outcomes, such as `outcome-speed-2.txt`.
    outcomes = sorted(recorded.glob(f"*/outcome-{step}*.txt"))
    done = (path for path in outcomes if wanted <= set(path.read_text("utf-8").splitlines()))
    return list(dict.fromkeys(path.parent.name for path in done))


def status(recorded: Path = ROOT / "paper_repro/recorded") -> str:
    lines, to_run = [f"The present kernels are {kernel_digest()}."], []
    for command, steps in COMMANDS.items():
        found = {step: labels_with(step, recorded) for step in steps}
        told = (f"{step}: {', '.join(labels) or 'no record'}" for step, labels in found.items())
        lines.append(f"{command:8}{'; '.join(told)}")
        if not all(found.values()):
            to_run.append(command)
    if to_run:
        return "\n".join([*lines, f'With a card, run: make gpu LABEL=my-card STEPS="{" ".join(to_run)}"'])
    return "\n".join([*lines, "Every command has a record."])
