"""Running code in a worker process: a fresh Python process that holds only what that code needs.

`call` runs a function there, and `iterate` runs a generator. The worker takes a step only when its parent
asks for the next item, so nothing is sent between the two while a sample is being timed. The worker ends when
its standard input closes, which also happens if the parent dies.

`parent.py` and `child.py` are the two ends. Neither imports NumPy, because peak memory is read in a worker.
"""

from cipherbench.measure.worker.child import IDLE_STATUS, run_exit_handlers_at_the_end
from cipherbench.measure.worker.parent import Crash, Worker, as_generator, call, iterate, receive_items
from cipherbench.measure.worker.resident import resident_pages

__all__ = [
    "IDLE_STATUS",
    "Crash",
    "Worker",
    "as_generator",
    "call",
    "iterate",
    "receive_items",
    "resident_pages",
    "run_exit_handlers_at_the_end",
]
