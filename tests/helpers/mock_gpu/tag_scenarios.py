"""Scenarios for AES-GCM and ChaCha20-Poly1305. `scenarios.py` runs them."""

from unittest import mock

import numpy as np
import polynomials
import pytest
from scenario_tools import (
    Case,
    as_rows,
    batch_of,
    foreign,
    is_quick,
    modules,
    random_bytes,
    reference,
    scenario,
    to_device,
    to_host,
    to_rows,
)

import cipherbench as cb
from cipherbench.crypto.backends import cuda
from cipherbench.crypto.backends.contract import Step

GCM, CHACHA = BOTH = "aes-128-gcm", "chacha20-poly1305"


def every_method(names=(GCM,)):
    """A case of GCM for each method of GHASH that this platform has, and then one of ChaCha20-Poly1305."""
    from cipherbench.crypto.backends.cuda import ghash_choice
    from cipherbench.crypto.kernels.cuda.gcm import METHODS

    for method in (each for each in METHODS if ghash_choice.obstacle(each) is None):
        with mock.patch.object(ghash_choice, "method", return_value=method):
            yield from map(Case, names)
    yield Case(CHACHA)


def around(*edges, reach):
    return sorted({edge + step for edge in edges for step in reach if edge + step >= 0})


def flipped(data, position):
    changed = bytearray(data)
    changed[position] ^= 1 << position % 8
    return bytes(changed)


@scenario
def each_method_of_ghash_and_each_team(chunk):
    """The record of the launches shows that the method which was asked for is the one that ran."""
    from cipherbench.crypto.backends.cuda import ghash_choice
    from cipherbench.crypto.backends.cuda.row_stage import RowProgram

    names = (GCM, "aes-192-gcm", "aes-256-gcm") if is_quick(chunk) or cuda.simulated() else (GCM,)
    for case in every_method(names):
        spy = mock.patch.object(RowProgram, "launches", autospec=True, side_effect=RowProgram.launches)
        with spy as launches:
            for size in [21, 70] if cuda.simulated() else [21, 1000, 33_001]:
                case.check(size)
        hash_name = "poly1305" if case.cipher.name == CHACHA else f"ghash_by_{ghash_choice.method()}"
        assert all(hash_name in call.args[0].name for call in launches.call_args_list)
        teams = {call.args[4] for call in launches.call_args_list}
        assert len(teams) == (1 if cuda.simulated() else 3), teams


@scenario
def every_length_around_a_tile(chunk):
    """A batch has the team of its longest message, so each team meets every length around its own tiles."""
    reach = range(-33, 34) if is_quick(chunk) else (-1, 0, 17)
    tiles_by_longest = {255: (16, 64), 511: (128,), 8191: (128, 512), 32768: (2048, 4096)}
    if cuda.simulated():
        tiles_by_longest = {80: (16, 64)}
    for case in every_method():
        for longest, tiles in tiles_by_longest.items():
            edges = [tile * count for tile in tiles for count in ((0, 1, 2, 3) if is_quick(chunk) else (1,))]
            sizes = [longest, *(size for size in around(*edges, reach=reach) if size < longest)]
            aads = [random_bytes(size % 37) for size in sizes]
            messages, ivs, ciphertexts = batch_of(case, sizes, aads)
            encrypted = case.cipher.encrypt_many(list(map(to_device, messages)), ivs=ivs, aads=aads)
            assert list(map(to_host, encrypted)) == ciphertexts, (case.cipher.name, longest)
            decrypted = case.cipher.decrypt_many(encrypted, ivs=ivs, aads=aads)
            assert list(map(to_host, decrypted)) == messages, (case.cipher.name, longest)


@scenario
def every_length_around_a_chunk(chunk):
    """The tag may lie in the last chunk, across its end, or beyond it."""
    reach = range(-33, 34) if is_quick(chunk) else (-7, 1)
    for name in BOTH:
        case = Case(name)
        for size in [0, *around(chunk, reach=reach), (cuda.SLOTS + 1) * chunk + 5]:
            case.check(size, aad_size=13)
        sizes = [*around(chunk - 16, reach=(-1, 0, 1)), 3, 0, chunk // 2, chunk // 2]
        messages, ivs, ciphertexts = batch_of(case, sizes)
        assert case.cipher.encrypt_many(messages, ivs=ivs) == ciphertexts, name
        assert case.cipher.decrypt_many(ciphertexts, ivs=ivs) == messages, name


@scenario
def associated_data_of_any_length_is_hashed_in_parallel(chunk):
    sizes = around(0, 256, 4096, 32768, reach=range(-17, 18)) if is_quick(chunk) else [16, 300]
    for name in BOTH:
        case = Case(name)
        with mock.patch.object(modules()[1], "SIMULATED_SHAPE", (2, 3)):
            for aad_size in [*sizes, 2 * chunk + 1]:
                case.check(aad_size % 50, aad_size)


@scenario
def a_change_to_any_byte_is_found(chunk):
    """Each changed copy is followed by an intact one, which must not be blamed."""
    size, aad_size = (600, 300) if is_quick(chunk) else (18, 3)
    for case in every_method():
        aad = random_bytes(aad_size)
        _, [iv], [ciphertext] = batch_of(case, [size], [aad])
        record = iv + aad + ciphertext
        copies = [each for at in range(len(record)) for each in (flipped(record, at), record)]
        ivs, aads, messages = np.hsplit(as_rows(copies), [len(iv), len(iv) + aad_size])
        with pytest.raises(cb.DecryptionError, match="tag") as caught:
            case.cipher.decrypt_many(to_rows(list(map(bytes, messages))), ivs=ivs, aads=aads)
        assert caught.value.indices == list(range(0, len(copies), 2)), case.cipher.name


@scenario
def a_change_in_any_chunk_is_found(chunk):
    for name in BOTH:
        case = Case(name)
        ciphertext = case.expected(random_bytes(2 * chunk + 3))
        for position in chunk - 1, chunk, 2 * chunk + 2, len(ciphertext) - 1:
            with pytest.raises(cb.DecryptionError, match="tag"):
                case.cipher.decrypt(flipped(ciphertext, position), iv=case.ivs)


@scenario
def the_largest_sums_do_not_overflow(chunk):
    """A ciphertext of all ones gives every limb of Poly1305 its largest value."""
    case, ones = Case(CHACHA), b"\xff" * (3 * chunk)
    plaintext = case.expected(ones)[:-16]
    assert to_host(case.cipher.encrypt(to_device(plaintext), iv=case.ivs)) == case.expected(plaintext)


@scenario
def a_chunk_far_into_the_longest_message(chunk):
    """Only that chunk is hashed, so the expected tag is worked out from the standards' polynomials."""
    from cipherbench.crypto.backends.cuda import arrays
    from cipherbench.crypto.backends.cuda.row_layout import NOWHERE, Rows
    from cipherbench.crypto.backends.cuda.row_stage import Job, RowStage, own_queue, start

    _, device = modules()
    for case in every_method():
        [spec], [key], [iv] = case.specs, case.keys, case.ivs
        size, data, aad = spec.mode.longest, random_bytes(64), random_bytes(40)
        for offset in 2**32 + 64, (size - 64) // 64 * 64:
            with device.current():
                queue, stage = own_queue(), RowStage(Step(spec, key, False))
                job = Job(stage, queue, Rows(NOWHERE, 1, size, 0), [iv], [aad])
                room = arrays.memory_of(to_device(data + bytes(16)), "data")
                rows = Rows(room, 1, 64, 0)
                start(job.begin() + job.body(queue, rows, rows, offset=offset) + job.end(queue, rows))
                result = arrays.read(room)
            expected = polynomials.gcm if spec.mode.name == "gcm" else polynomials.chacha20_poly1305
            assert result == expected(key, iv, aad, size, offset, data), (spec.name, offset)


@scenario
def a_wrong_tag_leaves_no_plaintext_and_every_input(chunk):
    """`out` is apart, in place, or a little before or behind, on the host and on the card."""
    size = chunk + 21
    for name in BOTH:
        case, aad = Case(name), random_bytes(16)
        ciphertext = flipped(case.expected(random_bytes(size), aad), size + 3)
        before, end = aad + ciphertext + b"?" * size, len(aad) + len(ciphertext)
        for start in end, 16, 5, 19:
            on_host, on_gpu = memoryview(bytearray(before)), to_device(before)
            for part in lambda *span: on_host[slice(*span)], lambda *span: foreign(on_gpu, *span):  # noqa: B023
                with pytest.raises(cb.DecryptionError, match=f"tag of the {name}"):
                    case.cipher.decrypt(part(16, end), iv=case.ivs, aad=part(0, 16), out=part(start, None))
            for after in bytes(on_host), to_host(on_gpu):
                assert after[:end] == before[:end], (name, start)
                assert set(after[end:]) <= set(b"?\0"), (name, start)


@scenario
def a_message_with_a_tag_may_lie_anywhere_on_the_card(chunk):
    """And no byte beside the result changes. Only the verdict on the tag reaches the host."""
    _, device = modules()
    size = 70 if cuda.simulated() else 1100
    for name in BOTH:
        case = Case(name)
        for source, target in (0, 0), (4, 4), (3, 3), (0, 16), (32, 0), (1, size + 64), (16, size + 67):
            before = random_bytes(2 * size + 128)
            array, aad = to_device(before), before[2:15]
            expected = case.expected(before[source : source + size], aad)
            data, out = foreign(array, source, source + size), foreign(array, target)
            with mock.patch.object(device, "download", wraps=device.download) as down:
                encrypted = case.cipher.encrypt(data, iv=case.ivs, aad=foreign(array, 2, 15), out=out)
                decrypted = case.cipher.decrypt(encrypted, iv=case.ivs, aad=aad)
            assert [call.args[2] for call in down.call_args_list] == [1]
            assert to_host(array) == before[:target] + expected + before[target + len(expected) :]
            assert to_host(decrypted) == before[source : source + size]


@scenario
def a_batch_with_wrong_tags_names_them_and_releases_nothing(chunk):
    """The batch takes several jobs, and the last has only right tags."""
    from cipherbench.crypto.backends.cuda import rows_on_gpu

    for name in BOTH:
        case, aads = Case(name), [random_bytes(size) for size in range(5)]
        messages, ivs, ciphertexts = batch_of(case, [20] * 5, aads)
        received = [flipped(each, 7) if at in (1, 2) else each for at, each in enumerate(ciphertexts)]
        for place, read in (as_rows, np.ndarray.tobytes), (to_rows, to_host):
            given, apart = place(received), place([b"?" * 23] * 5)
            with mock.patch.object(rows_on_gpu, "ROWS_AT_ONCE", 2):
                for out in given, apart, None:
                    with pytest.raises(cb.DecryptionError, match="positions 1, 2") as caught:
                        case.cipher.decrypt_many(given, ivs=ivs, aads=aads, out=out)
                    assert caught.value.indices == [1, 2]
                assert read(given) == b"".join(received), name
                assert read(apart) == (bytes(20) + b"???") * 5, name

                given = place(ciphertexts)
                assert case.cipher.decrypt_many(given, ivs=ivs, aads=aads, out=given).shape == (5, 20)
            assert read(given) == b"".join(
                each + old[20:] for each, old in zip(messages, ciphertexts, strict=True)
            )
        with pytest.raises(cb.DecryptionError) as caught:
            case.cipher.decrypt_many(received, ivs=ivs, aads=aads)
        assert caught.value.indices == [1, 2]


@scenario
def packets_on_the_card_are_sealed_and_opened_where_they_lie(chunk):
    """Each row has a nonce, a header, a payload and room for a tag."""
    from cipherbench.crypto.backends.cuda.row_layout import Rows

    for name in BOTH:
        case, headers = Case(name), [random_bytes(5) for _ in range(3)]
        payloads, nonces, sealed = batch_of(case, [19] * 3, headers)
        starts = [nonce + header for nonce, header in zip(nonces, headers, strict=True)]
        packets = to_device(b"".join(a + b + bytes(16) for a, b in zip(starts, payloads, strict=True)))
        ivs, aads, plain, whole = (
            foreign(packets, start, shape=(3, width), strides=(52, 1))
            for start, width in ((0, 12), (12, 5), (17, 19), (17, 35))
        )
        for own_ivs, own_aads in (ivs, aads), (nonces, headers):
            with mock.patch.object(Rows, "allocate", side_effect=AssertionError("a temporary copy")):
                case.cipher.encrypt_many(plain, ivs=own_ivs, aads=own_aads, out=whole)
            assert to_host(packets) == b"".join(a + b for a, b in zip(starts, sealed, strict=True)), name
            opened = case.cipher.decrypt_many(whole, ivs=own_ivs, aads=own_aads, out=whole)
            assert (opened.shape, opened.strides) == ((3, 19), (52, 1))
            assert [to_host(packets)[52 * row + 17 :][:19] for row in range(3)] == payloads, name


@scenario
def cascades_with_a_tag(chunk):
    for name in "aes-128-gcm+rc6-ecb", "blowfish-ecb+chacha20-poly1305":
        case, data, aad = Case(name, "pkcs7"), random_bytes(29), random_bytes(7)
        case.check(29, aad_size=7)
        expected = case.expected(data, aad)
        on_gpu = case.cipher.encrypt(to_device(data), iv=case.ivs, aad=aad)
        assert to_host(on_gpu) == expected, name
        rows = foreign(on_gpu, shape=(1, len(expected)))
        with pytest.raises(cb.DecryptionError, match="tag"):
            case.cipher.decrypt(on_gpu, iv=case.ivs, out=on_gpu)
        with pytest.raises(cb.DecryptionError, match="tag"):
            case.cipher.decrypt_many(rows, ivs=[case.ivs], out=rows)
        assert to_host(case.cipher.decrypt(on_gpu, iv=case.ivs, aad=aad)) == data, name
        case.cipher.decrypt_many(rows, ivs=[case.ivs], aads=[aad], out=rows)
        assert to_host(on_gpu) == data + expected[len(data) :], name


@scenario
def an_interrupted_message_does_not_spoil_the_next_tag(chunk):
    case = Case(CHACHA)
    failing = mock.patch.object(modules()[1], "download", side_effect=KeyboardInterrupt)
    with failing, pytest.raises(KeyboardInterrupt):
        case.cipher.encrypt(bytes(2 * chunk), iv=case.ivs, aad=b"header")
    case.check(40)


@scenario
def any_error_on_the_card_leaves_no_plaintext_and_every_input(chunk):
    """Ctrl-C comes while the first job's tags are awaited, or memory is full when the second starts."""
    from cipherbench.crypto.backends.cuda import rows_on_gpu
    from cipherbench.crypto.backends.cuda.row_stage import Job

    case, begin = Case(GCM), Job.begin
    _, ivs, ciphertexts = batch_of(case, [20] * 3)

    def second_fails(job):
        if begins.call_count == 2:
            raise MemoryError
        return begin(job)

    for in_place in False, True:
        for error in KeyboardInterrupt, MemoryError:
            given, apart = to_rows(ciphertexts), to_rows([bytes(20)] * 3)
            name, effect = ("begin", second_fails) if error is MemoryError else ("finish", error)
            with (
                mock.patch.object(rows_on_gpu, "ROWS_AT_ONCE", 2),
                mock.patch.object(Job, name, autospec=True, side_effect=effect) as begins,
                pytest.raises(error),
            ):
                case.cipher.decrypt_many(given, ivs=ivs, out=given if in_place else apart)
            assert (to_host(given), to_host(apart)) == (b"".join(ciphertexts), bytes(60)), (in_place, error)


@scenario
def a_wrong_tag_spares_inputs_in_a_mapped_out(chunk):
    if cuda.simulated():
        return "the simulator maps nothing"
    case, before = Case(GCM), random_bytes(64)
    mapped = modules()[1].cuda.mapped_array(64, np.uint8)
    np.asarray(mapped)[:] = np.frombuffer(before, np.uint8)
    with pytest.raises(cb.DecryptionError):
        case.cipher.decrypt(to_device(bytes(50)), iv=mapped[:12], aad=mapped[12:20], out=mapped)
    with pytest.raises(cb.DecryptionError):
        case.cipher.decrypt_many(to_rows([bytes(50)]), ivs=[mapped[:12]], aads=[mapped[12:20]], out=mapped)
    assert bytes(memoryview(mapped)) == before


@scenario
def a_batch_under_a_wrong_key_is_not_decrypted_again_one_by_one(chunk):
    case = Case(GCM)
    _, ivs, _ = batch_of(case, [0] * 3)
    alone = mock.patch.object(cuda.NumbaCuda, "prepare", side_effect=AssertionError("a message went alone"))
    with alone, pytest.raises(cb.DecryptionError, match=r"3 of 3 messages.*tag of the aes-128-gcm") as caught:
        case.cipher.decrypt_many(as_rows([bytes(20)] * 3), ivs=ivs)
    assert caught.value.indices == [0, 1, 2]


@scenario
def resident_rows_are_repeatable_and_check_their_tags(chunk):
    for name in BOTH:
        case = Case(name)
        [spec], [key], aads = case.specs, case.keys, [b"one", b"three"]
        messages, ivs, ciphertexts = batch_of(case, [33] * 2, aads)
        for decrypt, given, expected in (False, messages, ciphertexts), (True, ciphertexts, messages):
            on_gpu = cuda.resident_rows(Step(spec, key, decrypt), as_rows(given), ivs, aads)
            on_gpu.run()
            Case(name).check(5)
            on_gpu.run()
            assert on_gpu.result() == b"".join(expected), name
        unsealed = as_rows([reference(spec, key, ivs[0], b"x")])
        on_gpu = cuda.resident_rows(Step(spec, key, True), unsealed, ivs[1:], None)
        on_gpu.run()
        with pytest.raises(cb.DecryptionError):
            on_gpu.result()
