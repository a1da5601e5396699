"""What the timers `native`, `native-setup` and `cipher` really give a back end, and what they catch."""

import itertools
from collections import Counter

import pytest
from spy_backend import CIPHER, spying

import cipherbench as cb
from cipherbench.measure import inputs
from cipherbench.measure.case import Case
from cipherbench.measure.cases.combinations import contestants
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine.contestant import Findings, Workspace
from cipherbench.measure.engine.turns import Sampler

WAYS = {"native": "native", "own": "cipher", "run": "cipher"}
"""Each way into a back end, with the timer that takes it."""
SIZE = 777
"""No check of a known answer and no warm-up has this length."""
WORKLOADS = {"one message": {}, "keys": {"keys": 3}, "a mix": {"sizes": cb.mix([SIZE] + [SIZE - 1] * 20)}}


@pytest.fixture(autouse=True)
def short_series(monkeypatch):
    monkeypatch.setattr("cipherbench.measure.mixes._ENOUGH_MESSAGES", 36)
    monkeypatch.setattr("cipherbench.measure.engine.contestant.Contestant.sample_seconds", 0.002)


def run(timer, operation, **options):
    options = {"sizes": SIZE, "repeats": 1, "progress": False} | options
    return cb.benchmark(CIPHER, "spy", timers=timer, operations=operation, **options)


def during_samples(monkeypatch, action):
    """Call `action` just before each sample, when verification and calibration are over."""
    sample = Sampler.sample

    def after_the_action(*arguments):
        action()
        return sample(*arguments)

    monkeypatch.setattr(Sampler, "sample", after_the_action)


def timed_calls(monkeypatch, way, operation, **options):
    """The calls of one sample, and its row."""
    with spying(python_library=way == "own") as spy:
        during_samples(monkeypatch, spy.calls.clear)
        monkeypatch.setattr("cipherbench.measure.own.checks.CacheCheck.after_sample", lambda *_: None)
        monkeypatch.setattr("cipherbench.measure.engine.contestant.Contestant.sample_seconds", 0.01)
        [row] = run(WAYS[way], operation, **options).to_dict("records")
    calls = spy.calls[-row["loops"] :]
    assert len(calls) == row["loops"]
    assert {(call.way, call.is_valid) for call in calls} == {(way, True)}
    return calls, row


def test_native_encryption_never_repeats_a_nonce_in_a_sample(monkeypatch):
    calls, row = timed_calls(monkeypatch, "native", "encrypt", aad=13)
    assert len({call.iv for call in calls}) == len(calls) > 1
    assert (
        {(call.size, len(call.aad)) for call in calls} == {(row["bytes"], row["aad_bytes"])} == {(SIZE, 13)}
    )


@pytest.mark.parametrize("size", [1, SIZE, 16384])
def test_native_decryption_is_of_valid_messages_under_changing_nonces(monkeypatch, size):
    calls, _ = timed_calls(monkeypatch, "native", "decrypt", aad=13, sizes=size)
    assert len(calls) > 1
    assert all(first.iv != second.iv for first, second in itertools.pairwise(calls))


@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
@pytest.mark.parametrize("way", WAYS)
def test_keys_are_used_in_turn(monkeypatch, way, operation):
    calls, row = timed_calls(monkeypatch, way, operation, keys=5, aad=3)
    keys = [call.key for call in calls]
    assert len(set(keys[:5])) == row["keys"] == 5
    assert keys == keys[:5] * (len(keys) // 5)
    assert {len(call.aad) for call in calls} == {3}


@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
@pytest.mark.parametrize("way", WAYS)
def test_imix_is_seven_to_four_to_one_and_shuffled(monkeypatch, way, operation):
    calls, row = timed_calls(monkeypatch, way, operation, sizes="imix", keys=2)
    sizes = [call.size for call in calls]
    twelfth = len(sizes) // 12
    assert Counter(sizes) == {40: 7 * twelfth, 576: 4 * twelfth, 1500: twelfth}
    assert sizes[:12] != sizes[12:24]
    assert (row["data"], row["bytes"], len({call.key for call in calls})) == ("imix", 340, 2)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("findings", [Findings(), Findings(checksum=0, loops=1, seconds=1.0)])
def test_every_key_is_ready_before_the_first_timed_pass_of_any_process(way, findings):
    with spying(python_library=way == "own") as spy:
        case = Case(CIPHER, "spy", 1, "encrypt", TIMERS[WAYS[way]], key_count=5)
        [contestant] = contestants([case], [inputs.random_bytes(SIZE)])
        trial = contestant.prepare(Workspace([contestant], {}), findings)
        assert len({step.key for step in spy.steps_prepared}) >= 5
        spy.steps_prepared.clear()
        trial.time(1)
        assert not spy.steps_prepared


def test_native_setup_gets_a_new_key_in_every_call(monkeypatch):
    with spying() as spy:
        during_samples(monkeypatch, spy.keys_set.clear)
        [loops] = run("native-setup", "encrypt")["loops"]
    assert len(set(spy.keys_set[-loops:])) == loops > 1


FAULTS = {
    "a wrong byte": lambda result: result[:-1] + bytes([result[-1] ^ 1]),
    "no output": lambda result: b"",
    "a wrong tag": lambda result: None,
}


@pytest.mark.parametrize("begins", ["at once", "after verification"])
@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("fault", "operation"),
    [
        ("a wrong byte", "encrypt"),
        ("no output", "encrypt"),
        ("no output", "decrypt"),
        ("a wrong tag", "decrypt"),
    ],
)
def test_a_fault_on_the_timed_path_gives_no_sample(monkeypatch, fault, operation, way, workload, begins):
    def change_result(call, result):
        return FAULTS[fault](result) if call.way == way and abs(call.size - SIZE) <= 1 else result

    # A user's back end gets further checks, which must not be what finds these faults.
    monkeypatch.setattr("cipherbench.measure.own.checks.check_on", lambda *_: None)
    monkeypatch.setattr("cipherbench.measure.own.checks.CacheCheck.after_sample", lambda *_: None)
    with spying(python_library=way == "own") as spy:
        if begins == "at once":
            spy.change_result = change_result
            during_samples(monkeypatch, lambda: pytest.fail("a sample was taken"))
        else:
            during_samples(monkeypatch, lambda: setattr(spy, "change_result", change_result))
        with pytest.raises(cb.VerificationError, match=f"{CIPHER} on spy"):
            run(WAYS[way], operation, **WORKLOADS[workload])


@pytest.mark.parametrize(("way", "timer"), [*WAYS.items(), ("run", "call")])
def test_a_fault_at_one_length_of_a_mix_is_found(monkeypatch, way, timer):
    monkeypatch.setattr("cipherbench.measure.own.checks.check_on", lambda *_: None)
    with spying(python_library=way == "own") as spy:
        spy.change_result = lambda call, result: result[::-1] if call.size == 576 else result
        with pytest.raises(cb.VerificationError, match=r"disagrees with openssl in message \d+: byte"):
            run(timer, "encrypt", sizes="imix")


def test_a_mix_of_mostly_empty_messages_is_still_checked_after_each_sample(monkeypatch):
    with spying() as spy:
        during_samples(monkeypatch, lambda: setattr(spy, "change_result", lambda *_: b""))
        with pytest.raises(cb.VerificationError, match="while being timed"):
            run("native", "decrypt", sizes=cb.mix([0] * 35 + [SIZE]))


@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
@pytest.mark.parametrize(
    "change_key", [lambda key: b"", lambda key: key[::-1], lambda key: None], ids=["idle", "wrong", "failing"]
)
def test_a_faulty_key_schedule_gives_no_sample(monkeypatch, change_key, operation):
    during_samples(monkeypatch, lambda: pytest.fail("a sample was taken"))
    with spying() as spy:
        spy.change_key = change_key
        with pytest.raises(cb.VerificationError, match="'native-setup'"):
            run("native-setup", operation)
