"""A wrong result is never timed, and finished work is never lost."""

import itertools

import pytest
from Crypto.Cipher._mode_ctr import CtrMode
from Crypto.Cipher._mode_ecb import EcbMode
from support import offered

import cipherbench as cb
from cipherbench.crypto.kernels import scalar
from cipherbench.measure.cases.selection import select_cases, why_not_size
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.turns import Sampler
from cipherbench.measure.verify.references import checked_by

SIZE = 3_000_000


def sabotage(monkeypatch, mode, method, damage):
    """Let `damage(output)` at whatever PyCryptodome writes."""
    genuine = getattr(mode, method)

    def patched(self, data, output=None):
        result = bytearray(len(data)) if output is None else output
        genuine(self, data, output=result)
        damage(result)
        return bytes(result) if output is None else None

    monkeypatch.setattr(mode, method, patched)


def flip(position):
    def damage(output):
        if len(output) > position:
            output[position] ^= 1

    return damage


def run(name="aes-128-ecb", backends="pycryptodome", sizes=SIZE, **options):
    return cb.benchmark(name, backends, sizes, **{"repeats": 2, "progress": False} | options)


@pytest.mark.parametrize("timer", ["cipher", "call", "setup"])
@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
def test_one_wrong_byte_deep_in_the_message(monkeypatch, timer, operation):
    sabotage(monkeypatch, EcbMode, operation, flip(1_234_567))
    monkeypatch.setattr(Sampler, "sample", lambda *_: pytest.fail("a sample was taken"))
    with pytest.raises(cb.VerificationError, match=r"pycryptodome.*disagrees with openssl: byte 1,234,567"):
        run(timers=timer, operations=operation)


def test_a_fault_that_the_round_trip_would_cancel(monkeypatch):
    sabotage(monkeypatch, CtrMode, "encrypt", flip(70_000))
    with pytest.raises(cb.VerificationError, match="disagrees with numba-scalar: byte 70,000"):
        run("des-ctr", sizes=100_000)


def test_a_wrong_known_answer(monkeypatch):
    sabotage(monkeypatch, EcbMode, "encrypt", flip(0))
    with pytest.raises(cb.VerificationError, match="known answer of FIPS 197"):
        run()


def test_a_wrong_reference_is_caught_too(monkeypatch):
    sabotage(monkeypatch, EcbMode, "encrypt", flip(0))
    with pytest.raises(cb.VerificationError, match="des-ecb on pycryptodome fails the known answer"):
        run("des-ecb", "numba-scalar")


def test_an_encryption_that_does_not_decrypt_back(monkeypatch):
    sabotage(monkeypatch, EcbMode, "decrypt", flip(5000))
    with pytest.raises(cb.VerificationError, match="does not decrypt back: byte 5,000"):
        run(operations="encrypt")


def test_a_call_that_skips_its_work_cannot_live_on_anothers(monkeypatch):
    genuine = CtrMode.encrypt
    monkeypatch.setattr(
        CtrMode,
        "encrypt",
        lambda self, data, output=None: genuine(self, data[:8192], output and memoryview(output)[:8192]),
    )
    with pytest.raises(cb.VerificationError, match="byte 8,192"):
        run("aes-128-ctr", ["numba-simd", "pycryptodome"], operations="encrypt")


def test_a_fault_that_begins_after_verification(monkeypatch):
    calls = itertools.count()
    sabotage(monkeypatch, EcbMode, "encrypt", lambda out: len(out) > 9000 and next(calls) and flip(9000)(out))
    with pytest.raises(cb.VerificationError, match="while being timed"):
        run(operations="encrypt")


class Counter:
    """Counts the samples that are taken, and interrupts the run at a chosen one."""

    def __init__(self, monkeypatch):
        self.taken, self.stop_at, sample = [], None, Sampler.sample

        def counted(*arguments):
            if len(self.taken) == self.stop_at:
                raise KeyboardInterrupt
            self.taken.append(sample(*arguments))
            return self.taken[-1]

        monkeypatch.setattr(Sampler, "sample", counted)

    def interrupt(self, after, **options):
        self.stop_at = after
        with pytest.raises(KeyboardInterrupt):
            run(**options)
        self.stop_at = None


@pytest.mark.parametrize("change", ["data", "code", "machine"])
def test_a_journal_serves_only_the_same_measurement(monkeypatch, change):
    counter = Counter(monkeypatch)
    counter.interrupt(after=3, sizes=None, data=b"first")
    if change == "code":
        monkeypatch.setattr("cipherbench.measure.benchmark.code_digest", lambda: "edited")
    if change == "machine":
        monkeypatch.setenv("CIPHERBENCH_MACHINE_LABEL", "another")
    run(sizes=None, data=b"other" if change == "data" else b"first")
    assert len(counter.taken) == 3 + 4


def test_a_line_cut_short_costs_only_itself(tmp_path):
    path = tmp_path / "journal"
    journal = Journal(path)
    journal.record_observation("first", "1")
    journal.record_observation("second", "2")
    path.write_bytes(path.read_bytes()[:-3])
    Journal(path).record_observation("third", "3")
    again = Journal(path)
    assert again.run_id == journal.run_id
    assert [again.observation(key) for key in ("first", "second", "third")] == ["1", None, "3"]


@pytest.mark.parametrize("mode", ["ecb", "cbc", "cfb", "ofb", "ctr"])
def test_plain_python_accepts_rc6_in_every_mode(mode):
    assert len(run(f"aes-128-ctr+rc6-{mode}", "numba-scalar", [1, 2048, 200_001], repeats=1)) == 6


@pytest.mark.parametrize("position", [5000, -1])
def test_plain_python_refuses_a_wrong_rc6_that_decrypts_back(monkeypatch, position):
    genuine = scalar.kernel("rc6", "ctr", False)

    def faulty(keys, source, target, iv):
        genuine(keys, source, target, iv)
        if len(target) > 9000:
            target[position] ^= 1

    monkeypatch.setattr(scalar, "kernel", lambda *_: faulty)
    with pytest.raises(cb.VerificationError, match="disagrees with the plain Python RC6"):
        run("rc6-ctr", "numba-scalar", 100_000 if position > 0 else SIZE)


@pytest.mark.parametrize("position", [5000, -1])
def test_plain_python_refuses_a_wrong_rc6_on_a_file_too(monkeypatch, position):
    genuine = scalar.kernel("rc6", "ctr", False)

    def faulty(keys, source, target, iv):
        genuine(keys, source, target, iv)
        if len(target) > 9000:
            target[position] ^= 1

    monkeypatch.setattr(scalar, "kernel", lambda *_: faulty)
    with pytest.raises(cb.VerificationError, match="numba-scalar disagrees with the plain Python RC6 from"):
        run("rc6-ctr", "numba-scalar", 20_000, timers="file")


def test_every_cipher_can_be_measured_and_the_unsafe_are_marked(capsys):
    names = [*dict(offered(cb.ciphers())), "rc4-24", "rc6-128-ctr"]
    samples = run(names, ["pycryptodome", "openssl", "numba-simd"], 100, operations="decrypt", repeats=1)
    unsafe = cb.summarize(samples).set_index("cipher")["unsafe"].to_dict()
    assert set(names) - set(unsafe) == {"rc6-cfb", "rc6-ofb"}
    assert [unsafe[name] for name in ("aes-256-gcm", "chacha20", "aes-128-ecb", "rc4-24")] == [
        False,
        False,
        True,
        True,
    ]
    assert "Unsafe for real data: aes-128-ecb" in capsys.readouterr().err


def test_a_call_that_stops_working_after_verification(monkeypatch):
    genuine, calls = CtrMode.encrypt, itertools.count()

    def lazy(self, data, output=None):
        return genuine(self, data, output) if len(data) < 9000 or next(calls) < 2 else None

    monkeypatch.setattr(CtrMode, "encrypt", lazy)
    with pytest.raises(cb.VerificationError, match="while being timed"):
        run("aes-128-ctr", operations="encrypt")


def test_samples_of_a_back_end_that_later_proves_wrong_are_not_resumed(monkeypatch, tmp_path):
    sabotage(monkeypatch, EcbMode, "encrypt", flip(70_000))
    with pytest.raises(cb.VerificationError):
        run(sizes=[100, 100_000])
    assert not list(tmp_path.rglob("*.jsonl"))


def test_a_library_that_accepts_a_forgery_is_not_timed(monkeypatch):
    monkeypatch.setattr("Crypto.Cipher._mode_ocb.OcbMode.verify", lambda self, tag: None)
    with pytest.raises(cb.VerificationError, match="aes-128-ocb on pycryptodome accepts a forged message"):
        run("aes-128-ocb", sizes=100)


def test_a_cipher_with_one_implementation_is_said_to_have_only_its_known_answer(capsys):
    assert len(run("camellia-128-cbc+aes-128-cbc", "openssl", 100)) == 4
    assert "Only openssl has camellia-128-cbc" in capsys.readouterr().err
    cases = select_cases(["sm4-ctr", "aes-128-ocb"], "openssl", operations="encrypt")
    assert list(map(checked_by, cases)) == ["known answer only", "pycryptodome"]


def test_the_file_timer_leaves_out_what_takes_only_whole_messages(capsys):
    samples = run(["aes-128-gcm", "aes-128-ocb", "aes-128-xts"], "openssl", 100, timers="file", repeats=1)
    assert set(samples["cipher"]) == {"aes-128-gcm"}
    assert "takes a message of aes-128-ocb whole" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "fits", "does_not", "reason"),
    [
        ("aes-128-ccm", 2**24 - 1, 2**24, "at most 16,777,215 bytes"),
        ("aes-128-xts", 16, 15, "at least 16 bytes"),
        ("chacha20-poly1305", 2**30, 2**31, "too long for one call to openssl"),
    ],
)
def test_a_size_that_a_cipher_cannot_take_has_a_reason(name, fits, does_not, reason):
    [case] = select_cases(name, "openssl", operations="encrypt")
    assert why_not_size(case, fits) is None
    assert reason in why_not_size(case, does_not)
