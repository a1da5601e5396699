"""Without arguments, describe the card or say why it cannot be used.

With a back end and a cipher, check its known answer there, alone and in a batch. That compiles its kernels.
"""

import sys

from cipherbench import Cipher
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.errors import VerificationError
from cipherbench.measure.system import machine
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.measure.verify.verification import check_known_answer, require_equal


def describe_card() -> None:
    if reason := why_untimeable(registry.GPU):
        sys.exit(reason)
    facts = registry.load(registry.GPU).describe() | machine.record()["versions"]
    print("; ".join(f"{name}: {value}" for name, value in facts.items()))


def check(backend: str, name: str) -> None:
    answer = catalog.SPECS[name].known_answer
    try:
        check_known_answer(catalog.SPECS[name], backend)
        cipher = Cipher(name, answer.key, backend=backend, padding=None)
        [result] = cipher.encrypt_many([answer.plaintext], ivs=[answer.iv], aads=[answer.aad])
        require_equal(result, answer.ciphertext, f"{name} on {backend} fails its known answer in a batch")
    except VerificationError as error:
        print(error)
        sys.exit(1)
    print(f"{name} on {backend} gives its known answer.")


if __name__ == "__main__":
    if sys.argv[1:]:
        check(*sys.argv[1:])
    else:
        describe_card()
