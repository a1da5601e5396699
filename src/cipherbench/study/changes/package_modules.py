"""The modules of this package, read from their files and cut into definitions. None is imported."""

import ast
import copy
import functools
from collections import defaultdict
from pathlib import Path

from cipherbench.measure import source_digest
from cipherbench.study.notebooks import syntax
from cipherbench.study.notebooks.cell_variables import bound_by

PACKAGE = "cipherbench"
_STUDY_PACKAGE = f"{PACKAGE}.study"
_LAZY_EXPORT_HOOKS = {"__getattr__", "__dir__"}
_DECORATORS_WITHOUT_EFFECTS = {"dataclass", "cache", "lru_cache", "contextmanager"}


class Definition:
    """A statement at the top level of a module, or a method that is counted apart from its class."""

    def __init__(self, tree: ast.stmt, module: "Module") -> None:
        self.tree = tree
        self.module = module
        self.methods: dict[str, list[Definition]] = defaultdict(list)
        """For a class, the methods that were taken out of `tree`."""

    @functools.cached_property
    def digest(self) -> str:
        return source_digest.of_tree(self.tree)

    @functools.cached_property
    def mentions(self) -> syntax.Mentions:
        return syntax.Mentions.of(self.tree, self.module.package)


class Module:
    """One module: its definitions, and what it imports."""

    def __init__(self, name: str, path: Path, source: bytes) -> None:
        self.name = name
        self.package = name if path.stem == "__init__" else name.rpartition(".")[0]
        tree = ast.parse(source, path)

        self.imported: dict[str, set[syntax.Reference]] = defaultdict(set)
        """What each variable stands for that is imported anywhere in the module."""
        for each in syntax.imports(tree, self.package):
            self.imported[each.variable].add(each.value)

        self.top_level_imports: list[syntax.Import] = []
        self.definitions: list[Definition] = []
        """In the order of the file."""
        self.named: dict[str, list[Definition]] = defaultdict(list)
        self.run_on_import: list[Definition] = []
        """Those that may have an effect even if nothing uses them."""
        self.exports_lazily = False
        for statement in tree.body:
            self._add(statement)

    @property
    def is_part_of_studies(self) -> bool:
        return is_within(self.name, _STUDY_PACKAGE)

    def _add(self, statement: ast.stmt) -> None:
        names = set(bound_by(statement))
        if source_digest.is_docstring(statement) or _is_for_type_checkers(statement):
            return
        if isinstance(statement, ast.Import | ast.ImportFrom):
            self.top_level_imports += syntax.imports(statement, self.package)
            return
        if names & _LAZY_EXPORT_HOOKS:  # The imports under `if TYPE_CHECKING:` say what these export.
            self.exports_lazily = True
            return

        definition = Definition(statement, self)
        self.definitions.append(definition)
        for name in names:
            self.named[name].append(definition)
        if _may_have_effects(statement):
            self.run_on_import.append(definition)
        # `Study` both measures and shows, so its methods count one by one. Elsewhere a class counts as a
        # whole, because the ciphers' methods are also called by computed names.
        if isinstance(statement, ast.ClassDef) and self.is_part_of_studies:
            self._take_methods_out(definition, statement)

    def _take_methods_out(self, definition: Definition, tree: ast.ClassDef) -> None:
        """Special methods such as `__init__` stay, since no caller names them."""
        rest = copy.copy(tree)
        rest.body = []
        for statement in tree.body:
            if isinstance(statement, ast.FunctionDef) and not statement.name.endswith("__"):
                method = Definition(statement, self)
                definition.methods[statement.name].append(method)
                self.definitions.append(method)
            else:
                rest.body.append(statement)
        definition.tree = rest


_parsed = functools.cache(Module)


def module_files() -> dict[str, Path]:
    """The file of each module of the package, by the module's full name."""
    folder = source_digest.PACKAGE_FOLDER
    files = {}
    for path in source_digest.source_files(folder):
        if path.suffix == ".py":
            name = ".".join([PACKAGE, *path.relative_to(folder).with_suffix("").parts])
            files[name.removesuffix(".__init__")] = path
    return files


def read_module(name: str, path: Path) -> Module:
    """A file is parsed only once in a process, unless it changes."""
    return _parsed(name, path, path.read_bytes())


def is_within(module: str, package: str) -> bool:
    return module == package or module.startswith(f"{package}.")


def _is_for_type_checkers(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return syntax.last_name(statement.test) == "TYPE_CHECKING"


def _may_have_effects(statement: ast.stmt) -> bool:
    """Whether the statement may do more than bind a name, as registering a back end does."""
    match statement:
        case ast.FunctionDef(decorator_list=decorators) | ast.ClassDef(decorator_list=decorators):
            return any(syntax.last_name(each) not in _DECORATORS_WITHOUT_EFFECTS for each in decorators)
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()):
            return any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return True
