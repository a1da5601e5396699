"""Which commands of a visit to a card still have to be run."""

import runpy
import shutil

import pytest
from support import ROOT

RECORDS = runpy.run_path(str(ROOT / "tools/gpu_records.py"))


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("cuda/aes.py", "0x0000FF00", "0x00FF0000", True),
        ("aes.py", "0x11B", "0x11D", True),
        ("des_ternary_circuits.py", "return ", "return -", True),
        ("poly1305.py", "1 << 26", "1 << 25", True),
        ("cuda/aes.py", "AES on the GPU", "AES on a card", False),
        ("cuda/aes.py", "# This is never 0", "# It is never 0", False),
        ("simd/aes.py", "return ", "return -", False),
    ],
)
def test_only_the_code_of_the_gpu_kernels_outdates_a_record(file, old, new, counts, tmp_path):
    kernels = tmp_path / "kernels"
    shutil.copytree(
        ROOT / "src/cipherbench/crypto/kernels", kernels, ignore=shutil.ignore_patterns("__pycache__")
    )
    text = (kernels / file).read_text("utf-8")
    assert old in text
    (kernels / file).write_text(text.replace(old, new, 1), "utf-8")
    assert (RECORDS["kernel_digest"](kernels) != RECORDS["kernel_digest"]()) == counts


def test_a_command_is_asked_for_until_all_its_steps_are_done_with_the_present_kernels(tmp_path):
    def record(label, step, outcome="done"):
        (tmp_path / label).mkdir(exist_ok=True)
        RECORDS["write_outcome"](tmp_path / label, step, outcome, "an invented card", 1)
        return RECORDS["status"](tmp_path)

    assert 'STEPS="images files tags checks"' in record("first", "speed")
    record("first", "tag_speed"), record("first", "financial_datasets")
    assert 'STEPS="files checks"' in record("second", "multilevel_gpu")
    assert 'STEPS="files checks"' in record("second", "aes_platforms", "cut off by the time limit")
    record("third", "aes_platforms"), record("third", "tests")
    assert "Every command has a record" in record("third", "sanitizer")

    older = tmp_path / "first/outcome-speed.txt"
    older.write_text(older.read_text().replace(RECORDS["kernel_digest"](), "0" * 12))
    assert 'STEPS="images"' in RECORDS["status"](tmp_path)
    assert "Every command has a record" in record("first", "speed-2")
