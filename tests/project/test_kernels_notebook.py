"""The kernels in the cells of `inside_the_kernels.ipynb`. nbval runs the whole notebook in the simulator.

A process can have only one of the simulator, the real compiler and the mock driver. So each test starts one,
which imports this module and calls a function of it that runs some of the cells.
"""

import json
import os
import re
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import mock_host
import pytest
from gpu_processes import needs_numba_cuda, python

ROOT = Path(__file__).parents[2]
NOTEBOOK = json.loads((ROOT / "notebooks/inside_the_kernels.ipynb").read_bytes())
CELLS = {cell["id"]: "".join(cell["source"]) for cell in NOTEBOOK["cells"] if cell["cell_type"] == "code"}
KERNELS = ["plain", "shared_table", "own_bank", "coalesced", "bitsliced_des"]
STANDARD = ["imports", "state", "times", "sbox", "keys", "round", "table", "check"]
DEFINITIONS = ["device", "sectors", "trace", "turns", "des-tables", "circuit", "des-round", "des-keys"]
KERNEL_CELLS = ["plain", "shared", "banks", "coalesced", "bitsliced"]
WRONG_EDITS = [
    ("plain", "first + block", "first", "plain"),
    ("plain", "len(source) // 16", "len(source) // 16 - 1", "plain"),
    ("shared", "table[entry]", "table[255 - entry]", "shared_table"),
    ("banks", "table[word // 32]", "table[word % 256]", "own_bank"),
    ("coalesced", "traded[spaced(word)]", "traded[word]", "coalesced"),
    ("bitsliced", "keys[number]", "keys[15 - number]", "bitsliced_des"),
    ("transfers", "start // 4)", "0)", "through_the_gpu"),
]


def in_a_new_process(function, *arguments, **variables):
    """What the function returns there, and what was printed before."""
    code = (
        f"import json, runpy; function = runpy.run_path({__file__!r})[{function.__name__!r}]; "
        f"print(json.dumps(function(*{arguments!r})))"
    )
    printed, _, result = python("-c", code, MPLBACKEND="agg", **variables).rstrip().rpartition("\n")
    return json.loads(result), printed


def run_cells(names, scope):
    scope.setdefault("__name__", "__main__")
    for name in names:
        exec(compile(CELLS[name], name, "exec"), scope)
    return scope


def edited(cell, old, new):
    assert CELLS[cell].count(old) == 1
    return CELLS[cell].replace(old, new)


def failure_of(code, scope):
    try:
        exec(code, scope)
    except (AssertionError, RuntimeError) as error:
        return str(error)
    return "no failure"


def edit_in_the_simulator():
    scope = run_cells(["colab", "choose", *STANDARD, *DEFINITIONS, "plain", "shared", "shared-cost"], {})
    failures, kept = [], []
    for cell, old, new, name in WRONG_EDITS:
        run_cells([cell], scope)
        failures.append(failure_of(edited(cell, old, new), scope))
        kept.append(name in scope["STEPS"])
        run_cells([cell], scope)

    def trade():
        return [scope["turns"](each) for each in scope["requests"]("coalesced")["keystream, shared"]]

    with_gaps = trade()
    exec(edited("coalesced", "word + word // 32", "word"), scope)
    timing = failure_of("measure(256)", run_cells(["size", "timing"], scope))
    return {"failures": failures, "kept": kept, "trades": [with_gaps, trade()], "timing": timing}


@pytest.fixture(scope="module")
def simulated():
    return in_a_new_process(edit_in_the_simulator, simulator=True)


@pytest.mark.parametrize("index", range(len(WRONG_EDITS)), ids=[edit[2] for edit in WRONG_EDITS])
def test_a_wrong_edit_fails_clearly_and_is_not_kept_for_timing(simulated, index):
    found, _ = simulated
    name = WRONG_EDITS[index][-1]
    assert re.match(rf"{name} is wrong in [\d,]+ of [\d,]+ bytes\. From byte", found["failures"][index])
    assert not found["kept"][index]


def test_the_counts_follow_an_edit(simulated):
    """Without the gaps, lanes write words that are four apart, and so four lanes meet in a bank."""
    assert simulated[0]["trades"] == [[1] * 8, [4] * 4 + [1] * 4]


def test_the_simulator_is_announced_and_never_timed(simulated):
    found, printed = simulated
    assert "SIMULATOR, and nothing is timed.\nThe reason: NUMBA_ENABLE_CUDASIM is set." in printed
    assert found["timing"] == "The simulator is never timed."


def choose_too_late():
    import numba  # noqa: F401

    return failure_of(CELLS["choose"], run_cells(["colab"], {}))


def test_numba_that_was_imported_before_the_choice_asks_for_a_restart():
    failure, _ = in_a_new_process(choose_too_late, CUDA_VISIBLE_DEVICES="")
    assert "Restart and run all" in failure


def compile_without_a_gpu():
    import numba
    import numpy as np
    from numba import cuda

    steps = {}
    scope = run_cells([*STANDARD, *DEFINITIONS], {"ON_GPU": False})
    scope["THREADS"] = int(re.search(r"THREADS = (\d+) if ON_GPU", CELLS["check"])[1])
    scope["check"] = lambda kernel, **how: steps.update({kernel.__name__: scope["Step"](kernel, **how)})
    scope["report"] = lambda name: None
    run_cells(KERNEL_CELLS, scope)

    compiled = {}
    for name, step in steps.items():
        message = np.zeros(1, step.item)
        signature = tuple(map(numba.typeof, (message, message, *step.arguments)))
        for major, minor in (7, 5), (9, 0):
            gpu = SimpleNamespace(compute_capability=(major, minor))  # A device function asks for the card.
            with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=gpu):
                ptx, _ = cuda.compile_ptx(step.kernel.py_func, signature, cc=(major, minor))
            compiled[f"{name} sm_{major}{minor}"] = ptx
    return compiled


@pytest.mark.hosts
@needs_numba_cuda
def test_every_kernel_compiles_for_a_t4_and_an_h100_and_uses_the_memory_that_the_text_says():
    compiled, _ = in_a_new_process(compile_without_a_gpu)
    assert list(compiled) == [f"{name} {card}" for name in KERNELS for card in ("sm_75", "sm_90")]
    for case, ptx in compiled.items():
        name, card = case.split()
        assert f".target {card}" in ptx and ".entry" in ptx, case
        assert ".local" not in ptx, case
        assert "ld.u32" not in ptx, case  # A load that does not name its memory, as after a slice.
        assert ("ld.shared" in ptx) == (name in ("shared_table", "own_bank", "coalesced")), case
        assert sum(map(int, re.findall(r"\.shared .*\[(\d+)\];", ptx))) <= 48 << 10, case


def run_over_the_mock(folder):
    import ptx_to_c
    from mock_driver import Driver

    class PlainKernel(ptx_to_c.CompiledKernel):
        """Unlike the package's kernels, the notebook's have no launch bounds, and fixed shared arrays."""

        def __init__(self, ptx):
            ptx = ptx.replace("cmem$", "cmem_")  # The mock takes only an identifier for an array's name.
            self.fixed_size = 0
            for line, name, size in re.findall(r"(\.shared .* (\S+)\[(\d+)\];)", ptx):
                ptx = ptx.replace(line, "").replace(name, str(self.fixed_size))
                self.fixed_size += int(size)
            if ".maxntid" not in ptx:
                ptx = re.sub(r"(?s)(\.entry .*?\))", r"\1 .maxntid 1024", ptx, count=1)
            super().__init__(ptx, Path(folder))

        def launch(self, blocks, threads, shared_size, arguments, allocations):
            super().launch(blocks, threads, shared_size + self.fixed_size, arguments, allocations)

    Driver(memory=1 << 30, load=PlainKernel).install(folder)
    names = list(CELLS)
    after_size = names.index("size") + 1
    scope = run_cells(names[:after_size], {})
    scope |= {"TIMED_SIZE": 80 << 10, "CHUNK_SIZE": 12 << 10, "REPEATS": 2}
    speeds = run_cells(names[after_size:], scope)["speeds"]

    class Idle:
        def __getitem__(self, grid):
            return lambda *arguments: None

    scope["STEPS"]["own_bank"] = scope["STEPS"]["own_bank"]._replace(kernel=Idle())
    return {
        "speeds": speeds["median"].droplevel(["Data", "Cipher"]).to_dict(),
        "idle": failure_of("measure(TIMED_SIZE)", scope),
    }


@pytest.mark.hosts
@needs_numba_cuda
@pytest.mark.skipif(not mock_host.POSSIBLE, reason=mock_host.NEEDS)
def test_with_a_gpu_every_kernel_is_checked_and_timed_beside_the_package(tmp_path):
    variables = mock_host.with_a_card(tmp_path, dict(os.environ))
    variables.pop("NUMBA_ENABLE_CUDASIM", None)
    variables.pop("MPLBACKEND", None)
    found, printed = in_a_new_process(run_over_the_mock, str(tmp_path), **variables)
    assert "The kernels run on the GPU" in printed and "Timed: GB/s on Mock GPU" in printed
    transfers = ["coalesced, ordinary", "coalesced, pinned", "coalesced, pinned, 4 streams"]
    package = [f"numba-cuda, {case}" for case in ("aes-128-ctr", "des-ecb", "ordinary", "pinned")]
    assert set(found["speeds"]) == {*KERNELS, *transfers, *package}
    assert found["idle"].startswith("own_bank is wrong")  # It left the right result of the case before.
