"""The `file` timer: streaming, its checks, its memory, and what it leaves on the disk."""

import random
import subprocess
import sys
import tempfile

import pytest
from support import CASCADES, expected, offered, run_python

import cipherbench as cb
from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure import inputs
from cipherbench.measure.case import Case
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.streaming import streamer
from cipherbench.measure.streaming.scratch_files import scratch_files
from cipherbench.measure.streaming.streamer import Streamer
from cipherbench.measure.user_data import inputs_from
from cipherbench.measure.verify import expected_output, file_checks
from cipherbench.sizes import KiB, MiB

LIBRARY_CASES = [
    (name, backend)
    for name, backend in offered([*cb.ciphers(), *CASCADES], ["pycryptodome", "openssl"])
    if all(map(registry.load(backend).in_parts, cipher_names.parse(name)))
]


def streamed(case, message):
    with scratch_files() as pair:
        pair.fill([message])
        Streamer(case).time(pair)
        return pair.read_output(0, pair.output_size)


@pytest.fixture
def quick_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.mark.parametrize(("name", "backend"), LIBRARY_CASES)
def test_a_stream_equals_the_whole_message_around_every_seam(name, backend, monkeypatch, quick_disk):
    monkeypatch.setattr(streamer, "CHUNK", 128)
    encrypt, decrypt = (Case(name, backend, 1, way, TIMERS["file"]) for way in ("encrypt", "decrypt"))
    rng = random.Random(name)
    for size in (0, 1, 112, 127, 128, 129, 256, rng.randrange(257, 700)):
        message = rng.randbytes(size)
        ciphertext = expected(name, encrypt.keys, encrypt.ivs, message)
        assert streamed(encrypt, message) == ciphertext, size
        assert streamed(decrypt, ciphertext) == message, size


@pytest.mark.parametrize("name", ["rc6-ofb", "chacha20+rc6-ecb", "aes-128-gcm+des-ede3-cbc+rc4"])
def test_the_references_stream_too(name, monkeypatch):
    monkeypatch.setattr(streamer, "_UNTIMED_CHUNK", 192)
    case, message = Case(name, "numba-scalar", 1, "encrypt", TIMERS["file"]), random.Random(0).randbytes(601)
    chunks = expected_output.ciphertext_chunks(case, lambda at, count: message[at : at + count], len(message))
    assert b"".join(map(bytes, chunks)) == expected(name, case.keys, case.ivs, message)


def test_a_changed_ciphertext_is_refused():
    case = Case("aes-128-gcm", "openssl", 1, "decrypt", TIMERS["file"])
    ciphertext = bytearray(expected(case.cipher, case.keys, case.ivs, bytes(100)))
    ciphertext[3] ^= 1
    with pytest.raises(cb.DecryptionError, match="tag"):
        streamed(case, ciphertext)


def test_any_part_of_an_input_can_be_read_alone(tmp_path):
    rng, path = random.Random(1), tmp_path / "data"
    path.write_bytes(content := rng.randbytes(37))
    sources = [inputs.random_bytes(200), *inputs_from([path, content], [None, 20, 200])]
    for source in sources:
        whole, read = bytes(source.load()), source.reader()
        for _ in range(50):
            start = rng.randrange(source.size + 1)
            count = rng.randrange(source.size - start + 1)
            assert bytes(read(start, count)) == whole[start : start + count], (source, start, count)


def test_benchmark_times_files_beside_other_timers(quick_disk):
    samples = cb.benchmark(
        ["aes-128-ctr", "aes-256-gcm"],
        "openssl",
        [2 * MiB + 5],
        timers=["file", "cipher"],
        threads=[1, 2],
        repeats=2,
        progress=False,
    )
    assert samples.groupby("timer").size().to_dict() == {"cipher": 12, "file": 12}
    assert (samples["seconds"] > 0).all()


@pytest.mark.parametrize("size", [1024, 1029])
def test_an_output_is_checked_in_parts_where_the_mode_allows_it(size, monkeypatch, quick_disk):
    monkeypatch.setattr(file_checks, "_PART", 256)
    names = ["aes-128-ecb", "des-ecb", "aes-128-cbc", "des-ecb+aes-128-ecb"]
    samples = cb.benchmark(names, "pycryptodome", size, timers="file", repeats=1, progress=False)
    assert len(samples) == 2 * len(names)


def test_each_authenticated_cipher_is_timed_on_a_file_or_named(quick_disk, capsys):
    names = [name for name in cb.ciphers("openssl") if cipher_names.authenticates(name)]
    samples = cb.benchmark(names, ["openssl", "pycryptodome"], 999, timers="file", repeats=1, progress=False)
    timed, printed = set(samples["cipher"]), capsys.readouterr().err
    assert "aes-256-gcm" in timed
    assert all(f"takes a message of {name} whole" in printed for name in set(names) - timed)


def test_the_flush_is_inside_the_timer(monkeypatch):
    clock, flushed = [0.0], []

    def slow_flush(descriptor):
        clock[0] += 7
        flushed.append(pair.output_size)

    with scratch_files() as pair:
        pair.fill([bytes(100)])
        monkeypatch.setattr("os.fsync", slow_flush)
        monkeypatch.setattr("time.perf_counter", lambda: clock[0])
        reading = Streamer(None).time(pair)
    assert (reading.seconds, reading.returned, flushed[-1]) == (7, (0, 0, 7), 100)


@pytest.mark.parametrize(("good_writes", "message"), [(0, "disagrees with"), (1, "while being timed")])
def test_a_wrong_file_gives_no_sample(good_writes, message, monkeypatch):
    write, seen = streamer.write_all, []

    def spoiling(file, data):
        if len(data) == 600 * KiB:  # Only the timed loop writes so much at once.
            seen.append(data)
            data[-1] ^= len(seen) > good_writes
        write(file, data)

    monkeypatch.setattr(streamer, "write_all", spoiling)
    with pytest.raises(cb.VerificationError, match=message):
        cb.benchmark("aes-128-ecb", "openssl", 600 * KiB, operations="encrypt", timers="file", progress=False)


def test_too_little_disk_is_named_before_any_is_used():
    with pytest.raises(OSError, match=r"Encrypting a file of 4,096 TiB needs .* of disk"):
        cb.benchmark("aes-128-ecb", "openssl", "4096 TB", timers="file")


def test_memory_does_not_grow_with_the_file():
    code = """
import cipherbench as cb
from cipherbench.measure.system.memory import high_water_mark
def run(size, **options):
    return cb.benchmark("aes-128-ctr", "openssl", size, timers="file", repeats=1, **options)
run(1)
idle = high_water_mark()
print(run("64 MiB", memory=True)["peak_bytes"].max(), high_water_mark() - idle)
"""
    assert max(map(int, run_python(code).stdout.split())) < 32 * MiB


def test_a_killed_process_leaves_no_files(tmp_path):
    code = f"""
import sys, pathlib
from cipherbench.measure.streaming.scratch_files import scratch_files
with scratch_files(pathlib.Path(sys.argv[1])) as pair:
    pair.fill([bytes({MiB})])
    print(pair.input_size, flush=True)
    input()
"""
    command, pipe = [sys.executable, "-c", code, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:
        assert int(process.stdout.readline()) == MiB
        process.kill()
    assert not list(tmp_path.iterdir())


def test_an_interrupted_benchmark_closes_its_files(monkeypatch, tmp_path):
    opened, create = [], tempfile.TemporaryFile

    def interrupt(*arguments):
        assert sum(not file.closed for file in opened) == 2
        raise KeyboardInterrupt

    monkeypatch.setattr("tempfile.TemporaryFile", lambda **how: opened.append(create(**how)) or opened[-1])
    monkeypatch.setattr("cipherbench.measure.streaming.streamer.Streamer.time", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cb.benchmark("aes-128-ecb", "openssl", 100, timers="file", progress=False)
    assert opened and all(file.closed for file in opened)
