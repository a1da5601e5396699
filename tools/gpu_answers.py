"""Without arguments, describe the card or say why it cannot be used. With ciphers, check them on it."""

import sys

from cipherbench import adapters, catalog
from cipherbench.errors import VerificationError
from cipherbench.measure import machine
from cipherbench.measure.selection import why_untimeable
from cipherbench.measure.verification import check_known_answer

if reason := why_untimeable(adapters.GPU):
    sys.exit(reason)
if not sys.argv[1:]:
    facts = adapters.load(adapters.GPU).describe() | machine.record()["versions"]
    print("; ".join(f"{name}: {value}" for name, value in facts.items()))
for name in sys.argv[1:]:
    try:
        check_known_answer(catalog.SPECS[name], adapters.GPU)
    except VerificationError as error:
        print(error)
        sys.exit(1)
    print(f"{name} gives its known answer.")
