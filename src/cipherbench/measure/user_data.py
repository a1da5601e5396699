"""Turning a user's files, folders and buffers into labelled inputs, with a notice of what is left out."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.measure.files import discovery
from cipherbench.measure.files.discovery import TIMED, FoundFile
from cipherbench.measure.inputs import Input, at_size, from_buffer, from_file
from cipherbench.measure.mixes import Mix
from cipherbench.measure.progress import printable, say
from cipherbench.sizes import MiB, format_size

LONGEST_TIMED = 64 * MiB
"""The most that is timed of a file in a folder. Speed has levelled off by then, and a video may take days."""
_MOST_PATHS_NAMED = 10


def inputs_from(items: Sequence[Any], sizes: Sequence[int | Mix | None]) -> list[Input]:
    """Return an input for each file and buffer at each size. A size of None means the whole.

    The user is told of every file that is not timed, and it is an error if nothing is left.
    """
    files = discovery.find(item for item in items if discovery.is_path(item))
    buffers = [item for item in items if not discovery.is_path(item)]
    inputs = _file_inputs(files, sizes) + _buffer_inputs(buffers, sizes)

    notices = _notices_of_unusable_files(files) + _notices_of_sampled_folders(files)
    if not inputs:
        raise ValueError(f"No file is left to measure. {' '.join(notices)}")
    for notice in notices:
        say(notice)
    return inputs


def _buffer_inputs(buffers: Sequence[Any], sizes: Sequence[int | Mix | None]) -> list[Input]:
    inputs = []
    for number, buffer in enumerate(buffers, 1):
        label = f"buffer {number}" if len(buffers) > 1 else "buffer"
        inputs += [at_size(size, functools.partial(from_buffer, buffer, label)) for size in sizes]
    return inputs


def _file_inputs(files: Sequence[FoundFile], sizes: Sequence[int | Mix | None]) -> list[Input]:
    timed = [file for file in files if file.status == TIMED]
    inputs = []
    for file, label in zip(timed, _labels(timed), strict=True):
        inputs += [at_size(size, functools.partial(_file_input, file, label)) for size in sizes]

    all_sizes = [file.size for file in files if file.is_usable]
    timed_sizes = [each.size for each in inputs]
    if list(sizes) != [None] or timed_sizes == all_sizes:
        return inputs
    weights = _weights(all_sizes, timed_sizes)
    return [replace(each, weight=weight) for each, weight in zip(inputs, weights, strict=True)]


def _file_input(file: FoundFile, label: str, size: int | None) -> Input:
    if file.folder and not size and file.size > LONGEST_TIMED:
        size = LONGEST_TIMED
        label = f"{label}, first {format_size(size)}"
        say(f"Timing only {label}. To time all of a long file, name the file and not its folder.")
    return from_file(Path(file.path), label, size)


def _weights(all_sizes: Sequence[int], timed_sizes: Sequence[int]) -> list[float]:
    """Return how many times each timed input must count, for their sum to estimate the time of all files.

    The time of a file is interpolated linearly between the two timed sizes around its own. With timed sizes
    of 100 and 200 bytes, a file of 125 adds 0.75 to the first weight and 0.25 to the second. That is exact if
    a cipher has a fixed cost per call and per byte. A file twice as long as the longest input counts twice.
    """
    distinct, index_of_input, inputs_of_size = np.unique(timed_sizes, return_inverse=True, return_counts=True)
    multiples_of_longest = np.maximum(np.array(all_sizes) / distinct[-1], 1)
    weight_of_size = []
    for size in distinct:
        fractions = np.interp(all_sizes, distinct, distinct == size)
        weight_of_size.append((fractions * multiples_of_longest).sum())
    return (weight_of_size / inputs_of_size)[index_of_input].tolist()


def _labels(files: Sequence[FoundFile]) -> list[str]:
    """Return a short name for each file, or its whole path where two would get the same name."""
    names = [_short_name(file) for file in files]
    uses = Counter(names)
    return [
        printable(name if uses[name] == 1 else file.path) for name, file in zip(names, files, strict=True)
    ]


def _short_name(file: FoundFile) -> str:
    if not file.folder:
        return Path(file.path).name
    return Path(Path(file.folder).resolve().name, Path(file.path).relative_to(file.folder)).as_posix()


def _notices_of_unusable_files(files: Sequence[FoundFile]) -> list[str]:
    paths_by_reason = defaultdict(list)
    for file in files:
        if not file.is_usable:
            paths_by_reason[file.status].append(file.path)
    return [f"Left out ({reason}): {_first_few(paths)}." for reason, paths in paths_by_reason.items()]


def _first_few(paths: Sequence[str]) -> str:
    named = ", ".join(map(printable, paths[:_MOST_PATHS_NAMED]))
    if len(paths) <= _MOST_PATHS_NAMED:
        return named
    return f"{named} and {len(paths) - _MOST_PATHS_NAMED:,} more, which cipherbench.list_files(data) lists"


def _notices_of_sampled_folders(files: Sequence[FoundFile]) -> list[str]:
    files_by_folder = defaultdict(list)
    for file in files:
        if file.is_usable and file.folder:
            files_by_folder[file.folder].append(file)

    notices = []
    for folder, usable in files_by_folder.items():
        timed_count = sum(file.status == TIMED for file in usable)
        if timed_count < len(usable):
            total = format_size(sum(file.size for file in usable))
            notices.append(
                f"Timing {timed_count} of the {len(usable):,} files in {printable(folder)} ({total} in all), "
                "evenly spaced from the smallest to the largest. A ranking weights them to stand for the "
                "whole folder. cipherbench.list_files(data) lists every file, and one that you name yourself "
                "is always timed."
            )
    return notices
