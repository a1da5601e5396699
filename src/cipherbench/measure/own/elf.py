"""Reading what a Linux shared library links, and writing a copy of it that links other files.

The format is ELF (Executable and Linkable Format), and the constants have the names that the System V ABI
gives them. Only 64-bit little-endian files are read, since Numba runs on no other system. No byte of the
library's code or data is changed.
"""

import os
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02\x01"
_PT_LOAD, _PT_DYNAMIC, _PT_PHDR = 1, 2, 6
_PF_R = 4
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_STRSZ, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 0, 1, 5, 10, 14, 15, 29
_DT_VERNEED = 0x6FFFFFFE
_SHT_DYNSYM = 11
_STB_WEAK, _STB_GNU_UNIQUE = 2, 10

# The offsets of these fields in the file's header.
_E_PHOFF, _E_SHOFF, _E_PHNUM, _E_SHNUM = 0x20, 0x28, 0x38, 0x3C

_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION = struct.Struct("<4xI16xQQ24x")
"""The type, offset and size of a section."""
_DYNAMIC_ENTRY = struct.Struct("<qQ")
"""The tag and the value of an entry in the dynamic section."""
_VERSION_NEED = struct.Struct("<4xI4xI")
"""The name of a library from which versioned symbols are needed, and the distance to the next record."""
_SYMBOL_SIZE = 24
_ST_INFO = 4
"""The offset, within a symbol, of the byte that holds its binding and its type."""
_LARGEST_PAGE = 64 * 1024


class _Segment(NamedTuple):
    """A program header, which tells the loader to map a part of the file into memory."""

    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    size_in_file: int
    size_in_memory: int
    alignment: int


class _Entry(NamedTuple):
    """An entry of the dynamic section, which tells the loader what to link."""

    offset: int
    tag: int
    value: int


def with_origin(text: str, folder: Path) -> str:
    """Expand `$ORIGIN` in a name or a search path. It stands for the folder of the library that uses it."""
    return re.sub(r"\$ORIGIN\b|\$\{ORIGIN\}", lambda _: str(folder), text)


class SharedObject:
    """The content of a shared library. Any other kind of file raises `ValueError`."""

    def __init__(self, content: bytes) -> None:
        if not content.startswith(_MAGIC):
            raise ValueError("it is not a 64-bit shared library")
        self._content = content
        try:
            table, count = self._number("<Q", _E_PHOFF), self._number("<H", _E_PHNUM)
            rows = _SEGMENT.iter_unpack(content[table : table + count * _SEGMENT.size])
            self._segments = [_Segment(*row) for row in rows]
            if any(each.offset + each.size_in_file > len(content) for each in self._segments):
                raise ValueError("it is cut short")
            self._entries = list(self._dynamic_entries())
            values = {entry.tag: entry.value for entry in self._entries}
            start = self._offset_of(values[_DT_STRTAB])
            self._strings = content[start : start + values[_DT_STRSZ]]
        except (struct.error, KeyError):
            raise ValueError("it is cut short, or is not a shared library") from None

    def needed(self) -> list[str]:
        """Return the names of the libraries that it links."""
        return [self._string(entry.value) for entry in self._entries if entry.tag == _DT_NEEDED]

    def relinked(self, name: str, links: Mapping[str, str], origin: Path) -> bytes:
        """Return a copy that is called `name`, and links `links[old]` where this one links `old`.

        Anything that the copy would look for in its own folder, it looks for in the folder `origin`.
        """
        copy = bytearray(self._content)
        strings = bytearray(self._strings)

        def add_string(text: str) -> int:
            position = len(strings)
            strings.extend(os.fsencode(text) + b"\0")
            return position

        new_names = {old: add_string(new) for old, new in links.items()}
        for offset, tag, value in self._entries:
            if tag == _DT_NEEDED:
                value = new_names.get(self._string(value), value)
            elif tag == _DT_SONAME:
                value = add_string(name)
            elif tag in (_DT_RPATH, _DT_RUNPATH):
                value = add_string(with_origin(self._string(value), origin))
            elif tag == _DT_VERNEED:
                self._rename_version_needs(copy, self._offset_of(value), new_names)
            _DYNAMIC_ENTRY.pack_into(copy, offset, tag, value)
        self._weaken_unique_symbols(copy)
        self._append_strings(copy, strings)
        return bytes(copy)

    def _rename_version_needs(self, copy: bytearray, offset: int, new_names: Mapping[str, int]) -> None:
        """The records of versioned symbols also name their libraries, and must agree with the new links."""
        while True:
            name, distance = _VERSION_NEED.unpack_from(copy, offset)
            struct.pack_into("<I", copy, offset + 4, new_names.get(self._string(name), name))
            if not distance:
                return
            offset += distance

    def _weaken_unique_symbols(self, copy: bytearray) -> None:
        """Make the static variables of C++ templates and inline functions weak symbols, as Clang does.

        GCC marks them as unique in a process, so a second build would use those of the first.
        """
        table, count = self._number("<Q", _E_SHOFF), self._number("<H", _E_SHNUM)
        for kind, offset, size in _SECTION.iter_unpack(self._content[table : table + count * _SECTION.size]):
            if kind != _SHT_DYNSYM:
                continue
            for info in range(offset + _ST_INFO, offset + size, _SYMBOL_SIZE):
                binding, symbol_type = divmod(copy[info], 16)
                if binding == _STB_GNU_UNIQUE:
                    copy[info] = 16 * _STB_WEAK + symbol_type

    def _append_strings(self, copy: bytearray, strings: bytearray) -> None:
        """Append the longer string table as a new segment. The segment table grows, so it moves there too."""
        loaded = [each for each in self._segments if each.kind == _PT_LOAD]
        alignment = max(_LARGEST_PAGE, *(each.alignment for each in loaded))
        offset = _rounded_up(len(copy), alignment)
        address = _rounded_up(max(each.address + each.size_in_memory for each in loaded), alignment)
        table_size = (len(self._segments) + 1) * _SEGMENT.size

        def segment(kind: int, size: int, alignment: int) -> _Segment:
            return _Segment(kind, _PF_R, offset, address, address, size, size, alignment)

        segments = [
            segment(_PT_PHDR, table_size, each.alignment) if each.kind == _PT_PHDR else each
            for each in self._segments
        ]
        segments.append(segment(_PT_LOAD, table_size + len(strings), loaded[0].alignment))
        copy.extend(bytes(offset - len(copy)))
        copy.extend(b"".join(_SEGMENT.pack(*each) for each in segments) + strings)

        struct.pack_into("<Q", copy, _E_PHOFF, offset)
        struct.pack_into("<H", copy, _E_PHNUM, len(segments))
        new_values = {_DT_STRTAB: address + table_size, _DT_STRSZ: len(strings)}
        for entry in self._entries:
            if entry.tag in new_values:
                _DYNAMIC_ENTRY.pack_into(copy, entry.offset, entry.tag, new_values[entry.tag])

    def _dynamic_entries(self) -> Iterator[_Entry]:
        for segment in self._segments:
            if segment.kind != _PT_DYNAMIC:
                continue
            for offset in range(segment.offset, segment.offset + segment.size_in_file, _DYNAMIC_ENTRY.size):
                tag, value = _DYNAMIC_ENTRY.unpack_from(self._content, offset)
                if tag == _DT_NULL:
                    return
                yield _Entry(offset, tag, value)

    def _offset_of(self, address: int) -> int:
        for each in self._segments:
            if each.kind == _PT_LOAD and each.address <= address < each.address + each.size_in_file:
                return each.offset + address - each.address
        raise ValueError("it is damaged")

    def _string(self, position: int) -> str:
        return os.fsdecode(self._strings[position : self._strings.index(0, position)])

    def _number(self, layout: str, offset: int) -> int:
        return struct.unpack_from(layout, self._content, offset)[0]


def _rounded_up(number: int, unit: int) -> int:
    return number + -number % unit
