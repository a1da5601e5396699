"""`cipherbench bench`: run a benchmark, save its samples, and print a report."""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import pandas as pd

from cipherbench.cli import (
    BROKEN,
    DONE,
    INTERRUPTED,
    compiling,
    destinations,
    mix_files,
    parser,
    plugins,
    saving,
)
from cipherbench.cli.speed_report import print_report
from cipherbench.crypto.backends import registry
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.measure.benchmark import PATIENCE, benchmark
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.engine.outcome import Interrupted
from cipherbench.measure.files.special_files import is_standard_output
from cipherbench.measure.markup import FORMATS
from cipherbench.measure.progress import say

_AUTHENTICATED_CIPHERS = [
    "aes-128-gcm",
    "aes-256-gcm",
    "chacha20-poly1305",
    "aes-256-gcm-siv",
    "aes-256-ocb",
    "aegis-128l",
    "aegis-128x4",
    "ascon-aead128",
]
_CIPHERS_OF_THE_PAPERS = ["aes-128-ctr", "chacha20", "des-ctr", "3des-ctr", "blowfish-ctr", "rc6-ctr", "rc4"]
SURVEY = _AUTHENTICATED_CIPHERS + _CIPHERS_OF_THE_PAPERS
"""The ciphers that are timed if the user names none."""
SIZES = ["1 KiB", "256 KiB"]
SIZES_OF_THE_SURVEY = [1500, "256 KiB"]
"""A full packet on Ethernet, and a buffer of bulk data that stays in the cache."""
DEFAULT_TIMERS = [replace(TIMERS["native"], optional=True), TIMERS["cipher"]]
_TIMERS_OF_THE_SURVEY = [replace(timer, optional=True) for timer in DEFAULT_TIMERS]
"""No back end has every cipher of the survey. Its tables show the gaps, so no notice need list them."""
_PATIENCE_OF_A_PAIRED_RUN = 5
"""Builds that take turns meet the same noise, so they gain little from waiting for a quiet machine."""
_CHOICES = (
    *("cipher", "backend", "size", "mix", "data", "operation", "timer"),
    *("threads", "messages", "aad", "keys", "plugin", "memory"),
)
"""With none of these options, the command runs the survey as it is, and reports it in short."""


def run(arguments: argparse.Namespace) -> int:
    destinations.check(arguments)
    with plugins.loaded(arguments.plugin or ()):
        return _measure_and_report(arguments)


def _measure_and_report(arguments: argparse.Namespace) -> int:
    samples = pd.DataFrame()
    interrupted = False

    def save(measured: pd.DataFrame) -> None:
        """Save the run's main file. If this fails, `benchmark` keeps the samples for another attempt."""
        nonlocal samples
        samples = measured
        if arguments.out:
            saving.save_samples(samples, arguments.out)
        elif arguments.plot:
            saving.save_plot(samples, arguments.plot)

    # The files are saved before the report is printed, because a closed pipe ends the program. The report is
    # printed even if saving fails, as it does on a full disk.
    try:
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
            _report(arguments, samples, interrupted)

    if interrupted:
        say("Interrupted. These are the results so far, and the same command resumes the run.")
        return INTERRUPTED
    return BROKEN if samples.attrs.get("unfinished") else DONE


def _measure(arguments: argparse.Namespace, save: Callable[[pd.DataFrame], None]) -> None:
    ciphers, default_operations = _ciphers_and_default_operations(arguments.cipher)
    messages = arguments.messages or [1]
    is_survey = _is_the_plain_survey(arguments)
    sizes = [*(arguments.size or ()), *map(mix_files.read, arguments.mix or ())]
    if not sizes and not arguments.data and max(messages) == 1:
        sizes += SIZES_OF_THE_SURVEY if is_survey else SIZES  # Files and batches get those of `benchmark`.
    if is_survey:
        _name_missing_libraries()
        compiling.compile_ahead(SURVEY, show_progress=not arguments.quiet)

    benchmark(
        ciphers,
        arguments.backend,
        sizes or None,
        data=arguments.data,
        operations=arguments.operation or default_operations,
        timers=arguments.timer or (_TIMERS_OF_THE_SURVEY if is_survey else DEFAULT_TIMERS),
        threads=arguments.threads or 1,
        messages=messages,
        aad=arguments.aad or 0,
        keys=arguments.keys or 1,
        repeats=arguments.repeats or (parser.REPEATS_OF_THE_SURVEY if is_survey else parser.REPEATS),
        processes=arguments.processes,
        patience=_patience(arguments),
        memory=arguments.memory,
        progress=not arguments.quiet,
        fresh=arguments.fresh,
        save=save,
    )


def _patience(arguments: argparse.Namespace) -> float:
    if arguments.patience is not None:
        return arguments.patience
    if not arguments.out:  # Only a saved run can be compared, and so is worth a wait.
        return 0
    measured = map(registry.normalize, arguments.backend or registry.names())
    own_backends = set(measured) & set(registry.added_names())
    return _PATIENCE_OF_A_PAIRED_RUN if len(own_backends) > 1 else PATIENCE


def _is_the_plain_survey(arguments: argparse.Namespace) -> bool:
    return not any(getattr(arguments, name) for name in _CHOICES)


def _name_missing_libraries() -> None:
    if missing := [name for name in registry.C_LIBRARIES if registry.why_unavailable(name)]:
        say(f"Not available here: {', '.join(missing)}. `cipherbench doctor` says what to do.")


def _ciphers_and_default_operations(named: list[str] | None) -> tuple[list[str] | None, Any]:
    """Choose the named ciphers, or else those of the plugins, or else the survey. None means all ciphers."""
    ciphers = named or [cipher for backend in registry.added_names() for cipher in registry.ciphers(backend)]
    if not ciphers:
        return SURVEY, "encrypt"
    if any(cipher.lower() == "all" for cipher in ciphers):
        return None, OPERATIONS
    return ciphers, OPERATIONS


def _report(arguments: argparse.Namespace, samples: pd.DataFrame, interrupted: bool) -> None:
    csv_is_on_stdout = arguments.out and is_standard_output(arguments.out)
    with redirect_stdout(sys.stderr if csv_is_on_stdout else sys.stdout):
        markup = None if arguments.json else FORMATS[arguments.format]
        print_report(samples, markup, is_survey=_is_the_plain_survey(arguments), interrupted=interrupted)
