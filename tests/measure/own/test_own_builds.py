"""A user's C library runs as it does from C, whatever else is loaded. The libraries wrap libsodium."""

import os
import random
import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from c_libraries import (
    IETF,
    IV,
    KEY,
    NAME,
    build,
    build_with_core,
    compile_library,
    needs_compiler,
    needs_sodium,
    sha256,
    status_of,
)
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from support import run_python

import cipherbench as cb

pytestmark = [
    needs_sodium,
    needs_compiler,
    pytest.mark.skipif(sys.platform != "linux", reason="only on Linux are builds kept apart"),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_two_builds_each_run_their_own_core_and_say_so():
    for number, folder in enumerate(["old", "new"], 1):
        build_with_core(folder, number)
        cb.add_library(folder, NAME, f"{folder}/libmine.so")
    assert sha256("old/libmine.so") == sha256("new/libmine.so")
    assert (status_of("old"), status_of("new")) == (1, 2)

    samples = cb.benchmark(NAME, ["old", "new"], 64, operations="encrypt", repeats=1, progress=False)
    assert len(samples) == 2
    for row in samples.itertuples():
        assert sha256(f"{row.backend}/libcore.so") in row.version
        assert row.version.endswith(sha256("old/libmine.so"))


def test_a_core_with_versioned_symbols_in_an_odd_folder_far_from_the_library(tmp_path):
    Path("versions").write_text("CORE_1 { global: whose; local: *; };")
    flags = "-Wl,-soname,libcore.so", "-Wl,--version-script=versions"
    for number, folder in enumerate(["old (é)", "new => 0x1"], 1):
        build_with_core(folder, number, *flags, rpath=tmp_path / folder)
        cb.add_library(f"build-{number}", NAME, shutil.move(f"{folder}/libmine.so", f"{number}.so"))
    assert (status_of("build-1"), status_of("build-2")) == (1, 2)


def test_a_core_that_calls_back_and_has_the_name_of_a_library_that_python_has_loaded():
    import zlib  # noqa: F401, since it brings libz.so.1.

    source = "int theirs(void); int whose(void) { return theirs(); }"
    compile_library("lib/libz.so.1", source, "-Wl,-soname,libz.so.1")
    flags = "lib/libz.so.1", "-Wl,-rpath,$ORIGIN/lib"
    build("libmine.so", *flags, answer="whose()", head="int theirs(void) { return 7; }")
    cb.add_library("mine", NAME, "libmine.so")
    assert status_of("mine") == 7


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_two_builds_do_not_share_the_static_variables_of_inline_functions():
    for number in (1, 2):
        head = f"inline int &setting() {{ static int value = {number}; return value; }}"
        build(f"{number}.so", answer="setting()", head=head, language="c++")
        cb.add_library(f"build-{number}", NAME, f"{number}.so")
    assert (status_of("build-1"), status_of("build-2")) == (1, 2)


def test_a_library_still_finds_what_it_opens_beside_itself():
    compile_library("build/libfast.so", "int whose(void) { return 9; }")
    answer = '((int (*)(void)) dlsym(dlopen("libfast.so", RTLD_NOW), "whose"))()'
    build("build/libmine.so", "-ldl", "-Wl,-rpath,$ORIGIN", answer=answer, head="#include <dlfcn.h>\n")
    cb.add_library("mine", NAME, "build/libmine.so")
    assert status_of("mine") == 9


def test_builds_that_are_copied_over_a_used_one_run_their_own_code():
    for number in (1, 2):
        build_with_core(f"v{number}", number)
    Path("used").mkdir()
    run_python("""
import shutil, cipherbench as cb
from c_libraries import KEY, NAME, status_of
ciphers = []
for folder in ("v1", "v2", "v1"):
    shutil.copytree(folder, "used", dirs_exist_ok=True)
    cb.add_library("mine", NAME, "used/libmine.so")
    ciphers.append(cb.Cipher(NAME, KEY, backend="mine").prepare())
open("used/libcore.so", "w").close()
assert [status_of(each) for each in ciphers] == [1, 2, 1]
""")


def test_a_core_that_changes_after_it_was_added_is_not_timed_under_the_old_digest():
    build_with_core("build", 1)
    cb.add_library("mine", NAME, "build/libmine.so")
    compile_library("build/libcore.so", "int whose(void) { return 2; }")
    with pytest.raises(cb.BackendUnavailable, match=r"libcore\.so .*has changed"):
        cb.benchmark(NAME, "mine", 64, repeats=1, progress=False)


def test_functions_and_variables_may_have_the_names_of_libcs():
    compile_library("libcore.so", "int advance(int x) { return x + 20; } int daylight = 300;")
    head = "int advance(int); extern int daylight; int step(int x) { return x + 1; }"
    build("libmine.so", "-L.", "-lcore", "-Wl,-rpath,$ORIGIN", answer="step(advance(daylight))", head=head)
    cb.add_library("mine", NAME, "libmine.so")
    assert status_of("mine") == 321


def test_a_broken_file_is_named_and_no_other_stands_in_for_it():
    build_with_core(".", 1)
    whole = Path("libmine.so").read_bytes()
    Path("libcore.so").unlink()
    with pytest.raises(ValueError, match=r"cannot be loaded: libcore\.so"):
        cb.add_library("mine", NAME, "libmine.so")
    for content, reason in ((b"text", "not a 64-bit shared library"), (whole[:2000], "cut short")):
        Path("libsodium.so").write_bytes(content)  # The system has a library of this name.
        with pytest.raises(ValueError, match=reason):
            cb.add_library("mine", NAME, "libsodium.so", prefix=IETF)


def test_decrypt_may_use_as_much_of_its_output_as_the_ciphertext_has():
    build("libmine.so", before_decrypting="if (*mlen != clen) return -1; memset(m, 0xEE, clen)")
    cb.add_library("mine", NAME, "libmine.so")
    cipher, rng = cb.Cipher(NAME, KEY, backend="mine"), random.Random(0)

    def check(size):
        message = rng.randbytes(size)
        sealed = ChaCha20Poly1305(KEY).encrypt(IV, message, None)
        memory = bytearray(b"." * (size + 32))
        assert cipher.decrypt(sealed, iv=IV) == message
        assert cipher.decrypt(sealed, iv=IV, out=memoryview(memory)[:size]) == message
        assert cipher.decrypt_many([sealed] * 3, ivs=[IV] * 3) == [message] * 3
        with pytest.raises(cb.DecryptionError):
            cipher.decrypt(sealed, iv=IV, aad=b"forged", out=memoryview(memory)[:size])
        assert memory[size:] == b"." * 32

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, [0, 1, 100, 4080, 4081, 300_000, 200_000, 250_000, 5]))


def test_a_new_key_decrypts_without_fresh_memory():
    """Otherwise an honest library would be refused for being slower on keys that it has not seen."""
    build("libmine.so")
    cb.add_library("mine", NAME, "libmine.so")
    out, keys = bytearray(1_000_000), [KEY, KEY[::-1]]
    old, new = (cb.Cipher(NAME, key, backend="mine") for key in keys)
    first, second = (ChaCha20Poly1305(key).encrypt(IV, out, None) for key in keys)
    old.decrypt(first, iv=IV, out=out)
    tracemalloc.start()
    new.decrypt(second, iv=IV, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(out) / 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"after_encrypting": "if (mlen == 47) c[*clen] ^= 1"}, "47 bytes, writes outside .* output c"),
        ({"after_encrypting": "if (mlen == 47) m[0] ^= 1"}, "47 bytes, writes to its input m"),
        ({"after_encrypting": "*clen -= mlen == 47"}, "adds 15 bytes to a message of 47"),
        ({"after_decrypting": "if (status) memset(m, 0, clen + 8)"}, "writes outside .* output m"),
        ({"after_decrypting": "*mlen += clen == 63"}, "47 bytes, .*reports a length of 48"),
        (
            {"after_encrypting": "c[0] ^= mlen == 3 && adlen == 13"},
            "of 3 bytes and 13 bytes of associated data, .* disagrees with openssl",
        ),
    ],
)
def test_a_build_that_breaks_the_interface_at_one_length_is_refused(fault, message):
    build("libmine.so", **fault)
    with pytest.raises(cb.VerificationError, match=message):
        cb.add_library("mine", NAME, "libmine.so")
    assert "mine" not in cb.backends()


def test_no_copy_is_left_behind(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", os.fspath(Path("temporary").absolute()))
    build("libmine.so")
    cb.add_library("mine", NAME, "libmine.so")
    assert not list(Path("temporary").iterdir())
