"""`cipherbench bench`."""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout

import pandas as pd

from cipherbench.cli import BROKEN, DONE, INTERRUPTED, plugins, saving
from cipherbench.cli.bench_report import report
from cipherbench.crypto.backends import registry
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.measure.benchmark import PATIENCE, benchmark
from cipherbench.measure.local_run import Interrupted
from cipherbench.measure.progress import say

SURVEY = [
    *("aes-128-gcm", "aes-256-gcm", "chacha20-poly1305", "aes-256-gcm-siv", "aes-256-ocb", "aegis-128l"),
    *("ascon-aead128", "aes-128-ctr", "chacha20", "des-ctr", "3des-ctr", "blowfish-ctr", "rc6-ctr", "rc4"),
]
"""Today's authenticated ciphers, and then those of the papers."""
SIZES = ["1 KiB", "256 KiB"]


def run(arguments: argparse.Namespace) -> int:
    saving.check(arguments)
    with plugins.loaded(arguments.plugin or ()):
        return _measure_and_report(arguments)


def _measure_and_report(arguments: argparse.Namespace) -> int:
    samples, interrupted = pd.DataFrame(), False

    def save(measured: pd.DataFrame) -> None:
        nonlocal samples
        samples = measured
        if arguments.out:
            saving.save_samples(samples, arguments.out)
        elif arguments.plot:  # It is then all that the run leaves, so the journal waits for it.
            saving.save_plot(samples, arguments.plot)

    try:  # The samples first, since a closed pipe would end the program. The table even if the disk is full.
        try:
            _measure(arguments, save)
        except Interrupted as interruption:
            if interruption.samples.empty:
                raise
            interrupted = True
            save(interruption.samples)
        if arguments.out and arguments.plot:
            saving.save_plot(samples, arguments.plot)
    finally:
        if not samples.empty:
            with redirect_stdout(sys.stderr if saving.is_standard_output(arguments.out) else sys.stdout):
                report(samples, arguments.json, interrupted)
    if interrupted:
        say("Interrupted: this is what was measured so far. The same command goes on from here.")
        return INTERRUPTED
    return BROKEN if samples.attrs.get("unfinished") else DONE


def _measure(arguments: argparse.Namespace, save: Callable[[pd.DataFrame], None]) -> pd.DataFrame:
    named = arguments.cipher or [name for each in registry.added_names() for name in registry.ciphers(each)]
    usual_sizes = None if arguments.data or max(arguments.messages or [1]) > 1 else SIZES
    usual_patience = PATIENCE if arguments.out else 0  # A run that is kept may be compared.
    return benchmark(
        None if named and "all" in map(str.lower, named) else named or SURVEY,
        arguments.backend,
        arguments.size or usual_sizes,
        data=arguments.data,
        operations=arguments.operation or (OPERATIONS if named else "encrypt"),
        timers=arguments.timer or "cipher",
        threads=arguments.threads or 1,
        messages=arguments.messages or 1,
        repeats=arguments.repeats,
        processes=arguments.processes,
        patience=usual_patience if arguments.patience is None else arguments.patience,
        memory=arguments.memory,
        progress=not arguments.quiet,
        fresh=arguments.fresh,
        save=save,
    )
