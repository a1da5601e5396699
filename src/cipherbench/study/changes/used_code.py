"""Which of this package's code a study uses, so that an edit to the rest measures nothing again.

The search starts at the study's measuring cells and the user's modules, and follows each name that they
mention to its definition, then the names in that definition, and so on. A stale sample is worse than a
needless run, so wherever the code cannot be followed exactly, more is counted:

- A method counts if any used code has an attribute or a string of that name, on whatever object.
- Code that imports a module by a computed name, as back ends and kernels are, counts with its whole folder.
- A module counts as a whole if it is passed around as a value, if its `__name__` is read, or if its full name
  is in a string.
- Whatever a loaded module runs on import counts, and so do the sources in other languages of its part.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from sys import stdlib_module_names

from cipherbench.measure import source_digest
from cipherbench.measure.engine.journal import digest
from cipherbench.study.changes.package_modules import (
    PACKAGE,
    Definition,
    Module,
    is_within,
    module_files,
    read_module,
)
from cipherbench.study.notebooks import syntax
from cipherbench.study.notebooks.syntax import Mentions, Reference

ONLY_SHOWING = (
    "cipherbench.measure.plots",
    "cipherbench.study.figures",
    "cipherbench.study.report",
)
"""The search does not enter these. A `Study` uses them while it measures, but only for figures and pages."""
_NOT_CALLED_FROM_BELOW = {"finish"}
"""Methods of a study that share their names with methods in `crypto` or `measure`.

Those parts never call a study, so a name in this set does not count where they mention it.
"""
_GPU_FOLDER = "cuda"
_FULL_NAME = re.compile(rf"\b{PACKAGE}(?:\.\w+)+\.?")


def digest_of_used_code(trees: Sequence[ast.Module], with_gpu: bool) -> str:
    """The digest of the package's code that these cells and modules use, with or without the GPU's code."""
    search = _Search(with_gpu)
    search.start_from(trees)
    return digest(search.findings())


class _Search:
    """One search through the package. It collects the definitions that are used."""

    def __init__(self, with_gpu: bool) -> None:
        self._files = module_files()
        self._with_gpu = with_gpu
        self._loaded: dict[str, Module] = {}
        self._used: set[Definition] = set()
        self._waiting: list[Definition] = []
        """Used definitions whose own names have not been followed yet."""
        self._followed: set[Reference] = set()
        self._words: set[str] = set()
        """The attributes and strings in the used code. Each may be the name of a method."""
        self._imports: set[str] = set()
        """What the imported names stand for. An edit to an import statement can change that."""

    def start_from(self, trees: Sequence[ast.Module]) -> None:
        """The user's code is taken as one scope, as cells share theirs, and `%run` adds to it."""
        mentions = Mentions.of(ast.Module([each for tree in trees for each in tree.body], type_ignores=[]))
        imported: dict[str, set[Reference]] = defaultdict(set)
        for each in mentions.imports:
            imported[each.variable].add(each.value)

        # A name may also be used inside a string, as in `%time cb.benchmark()`, or through a module of the
        # user's, as in `helper.cb` and `from helper import cb`.
        words = {word for text in mentions.strings for word in re.findall(r"\w+", text)}
        from_elsewhere = [each.value for each in mentions.imports if not _is_ours(each.value)]
        indirect = words | mentions.attributes | {name for each in from_elsewhere for name in each.attributes}
        mentions.dotted_names.update((name,) for name in indirect)
        self._words |= words | mentions.attributes

        self._follow(mentions, imported)
        while self._waiting:
            while self._waiting:
                self._follow_definition(self._waiting.pop())
            for definition in list(self._used):
                for name in definition.methods.keys() & self._words:
                    self._use(definition.methods[name])

    def findings(self) -> dict[str, list[str]]:
        """The digests of the used code, by module or file."""
        found = {"imports": sorted(self._imports)}
        for name, module in self._loaded.items():
            if digests := [each.digest for each in module.definitions if each in self._used]:
                found[name] = digests
        folder = source_digest.PACKAGE_FOLDER
        for path in source_digest.source_files(folder):
            place = path.relative_to(folder)
            if path.suffix != ".py" and f"{PACKAGE}.{place.parts[0]}" in self._loaded:
                found[place.as_posix()] = [source_digest.of_file(path)]
        return found

    def _use(self, definitions: Iterable[Definition]) -> None:
        unseen = [each for each in definitions if each not in self._used]
        self._used.update(unseen)
        self._waiting += unseen

    def _follow_definition(self, definition: Definition) -> None:
        """Use whatever a definition reaches, in its own module and in others."""
        module, mentions = definition.module, definition.mentions
        self._follow(mentions, module.imported)
        words = mentions.attributes | mentions.strings
        if not module.is_part_of_studies or module.name == __name__:  # This module only lists those names.
            words -= _NOT_CALLED_FROM_BELOW
        self._words |= words
        variables = {name[0] for name in mentions.dotted_names}
        for variable in variables:
            self._use(module.named.get(variable, []))
            self._use(definition.methods.get(variable, []))
            for value in module.imported.get(variable, ()):
                self._note_import(module, variable, value)
        if variables & {"globals", "__name__"}:  # With these, code can look up any name of its own module.
            self._use(module.definitions)
        if None in mentions.imports_by_name:
            self._use_folder(module.package)

    def _note_import(self, module: Module, variable: str, value: Reference) -> None:
        self._imports.add(f"{module.name}: {variable} = {'.'.join([value.module, *value.attributes])}")

    def _follow(self, mentions: Mentions, imported: Mapping[str, set[Reference]]) -> None:
        """Use whatever a piece of code reaches in other modules."""
        for each in mentions.imports:
            self._import(each)
        for variable, *attributes in mentions.dotted_names:
            for value in imported.get(variable, ()):
                self._use_reference(value.extended(tuple(attributes)))
        for name in filter(None, mentions.imports_by_name):
            self._use_reference(Reference(name))
        for text in mentions.strings:
            for name in _FULL_NAME.findall(text):
                self._use_name_in_a_string(name)
            if _FULL_NAME.fullmatch(text) and text.endswith("."):  # An f-string completes the name.
                self._use_folder(text.removesuffix("."))

    def _use_name_in_a_string(self, name: str) -> None:
        parts = name.removesuffix(".").split(".")
        for module, last in self._resolve(Reference(PACKAGE, tuple(parts[1:])), seen=set()):
            self._use(module.definitions if last is None else module.named.get(last, []))

    def _use_folder(self, package: str) -> None:
        for name in self._files:
            if is_within(name, package):
                self._use_reference(Reference(name))

    def _use_reference(self, reference: Reference) -> None:
        if reference in self._followed:
            return
        self._followed.add(reference)
        for module, name in self._resolve(reference, seen=set()):
            if name is None:
                self._use_whole(module)
            elif name in module.named:
                self._use(module.named[name])
            elif name in module.imported:
                for value in module.imported[name]:
                    self._note_import(module, name, value)
            elif name.endswith("__"):  # With `__name__` or `__file__`, another process can be told to run it.
                self._use(module.definitions)
            elif module.exports_lazily:
                self._use_folder(module.package)

    def _use_whole(self, module: Module) -> None:
        """Use every name of a module. A package's names include those that it imports in order to export."""
        self._use(module.definitions)
        if module.name == module.package:
            for variable, values in module.imported.items():
                for value in values:
                    self._note_import(module, variable, value)
                    self._use_reference(value)

    def _resolve(self, reference: Reference, seen: set[Reference]) -> Iterator[tuple[Module, str | None]]:
        """Each module and name that a reference passes through. The name is None if it ends at the module."""
        module = self._load(reference.module)
        if module is None or reference in seen:
            return
        seen.add(reference)
        if not reference.attributes:
            yield module, None
            return
        name, rest = reference.attributes[0], reference.attributes[1:]
        submodule = f"{module.name}.{name}"
        if submodule in self._files:
            yield from self._resolve(Reference(submodule, rest), seen)
        if submodule not in self._files or name in module.named:
            yield module, name
        for value in module.imported.get(name, ()):
            yield from self._resolve(value.extended(rest), seen)

    def _import(self, statement: syntax.Import) -> None:
        """Load what an import statement loads. That alone uses none of its names, except with `*`."""
        list(self._resolve(statement.loaded, seen=set()))
        if statement.variable == "*":
            self._use_reference(statement.value)

    def _load(self, name: str) -> Module | None:
        """Do what importing the module does. The result is None for one that the search does not enter."""
        if name in self._loaded or not self._may_enter(name):
            return self._loaded.get(name)
        module = self._loaded[name] = read_module(name, self._files[name])
        self._load(name.rpartition(".")[0])
        self._use(module.run_on_import)
        for each in module.top_level_imports:
            self._import(each)
            library = each.loaded.module.partition(".")[0]
            # Even a library that is never called adds to the memory of a worker process.
            if library not in stdlib_module_names and not module.is_part_of_studies:
                self._imports.add(library)
        return module

    def _may_enter(self, name: str) -> bool:
        if name not in self._files or any(is_within(name, each) for each in ONLY_SHOWING):
            return False
        return self._with_gpu or _GPU_FOLDER not in name.split(".")


def _is_ours(reference: Reference) -> bool:
    return is_within(reference.module, PACKAGE)
