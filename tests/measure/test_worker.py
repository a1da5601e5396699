"""Running code in a worker process."""

import os
import sys

import pytest

from cipherbench.measure import progress, worker


def test_items_notices_and_errors_arrive_from_a_process_without_numpy(capsys):
    def steps(data):
        yield bytes(data), os.getpid(), "numpy" in sys.modules
        progress.say("A notice.")
        raise KeyError("missing")

    items = worker.iterate(steps, b"some data")
    data, process, has_numpy = next(items)
    assert (data, has_numpy) == (b"some data", False) and process != os.getpid()
    with pytest.raises(KeyError, match="missing"):
        next(items)
    assert capsys.readouterr().err == "A notice.\n"


def test_a_crash_gives_the_status_and_the_last_lines_that_were_printed():
    def crash():
        print("Last words.")
        os._exit(7)

    with pytest.raises(worker.Crash, match=r"status 7\.\nLast words\.") as caught:
        worker.call(crash)
    assert caught.value.status == 7
