"""Reading a cell's code without running it: its syntax tree, and the names that it reads and binds."""

import ast
import symtable
import warnings
from collections.abc import Iterable, Iterator

from IPython.core.inputtransformer2 import TransformerManager

_MAGICS_OF_PYTHON = ("time", "timeit", "capture", "prun")
"""The cell magics whose body is Python."""
_CHANGING_METHODS = (
    "append",
    "extend",
    "insert",
    "remove",
    "pop",
    "clear",
    "sort",
    "add",
    "discard",
    "update",
    "setdefault",
    "popitem",
    "reverse",
)
_CHANGING_OWN_CODE = {
    *("add_block_cipher", "add_stream_cipher", "add_authenticated_cipher"),
    *("add_backend", "add_library", "remove_own"),
}


def parse(source: str) -> ast.Module:
    """As IPython would run it, so a line such as `%run helper.py` becomes a call. Raises `SyntaxError`."""
    first_line, _, body = source.lstrip().partition("\n")
    if first_line.startswith(tuple(f"%%{name}" for name in _MAGICS_OF_PYTHON)):
        source = body
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The kernel gives them when it runs the cell.
        return ast.parse(TransformerManager().transform_cell(source))


def parse_or_quote(source: str) -> ast.Module:
    """A cell that is still being typed counts as one string, so that it does not stop the other cells."""
    try:
        return parse(source)
    except SyntaxError:
        return ast.Module([ast.Expr(ast.Constant(source))], type_ignores=[])


def bound_names(tree: ast.Module) -> list[str]:
    """The notebook's variables that this code assigns, defines or imports, in their order."""
    return list(dict.fromkeys(name for statement in tree.body for name in _bound_by(statement)))


def surely_bound_names(tree: ast.Module) -> set[str]:
    """Those that it binds outside any branch or loop, so that their earlier values no longer matter."""
    branching = ast.If | ast.For | ast.While | ast.Try | ast.Match
    return {name for each in tree.body if not isinstance(each, branching) for name in _bound_by(each)}


def changed_names(tree: ast.Module) -> set[str]:
    """Those that it binds, or changes in place, as `ciphers.append(...)` and `counts[name] = 3` do."""
    names = set(bound_names(tree))
    definitions = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    for node in (node for each in tree.body if not isinstance(each, definitions) for node in ast.walk(each)):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(owner := _owner(node), ast.Name):
            is_method = isinstance(node, ast.Attribute) and node.attr in _CHANGING_METHODS
            if is_method or not isinstance(node.ctx, ast.Load):
                names.add(owner.id)
    return names


def changes_own_code(tree: ast.Module) -> bool:
    """Whether it adds or removes a reader's cipher or back end, which no variable shows."""
    called = (ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call))
    return any(name.rpartition(".")[2] in _CHANGING_OWN_CODE for name in called)


def _owner(node: ast.expr) -> ast.expr:
    """Of `plan["aes"].sizes`, that is `plan`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node


def with_names_read_by_calls(names: set[str], earlier: Iterable[ast.Module]) -> set[str]:
    """If a name is of a function that earlier code defines, the variables that it reads count too.

    It reads them when it is called, so a cell between its definition and the call may have set them.
    """
    statements = (statement for tree in earlier for statement in tree.body)
    definitions = {each.name: each for each in statements if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    names = set(names)
    while called := names & definitions.keys():
        for name in called:
            names |= _read_by(definitions.pop(name))
    return names


def needed_names(tree: ast.Module) -> set[str]:
    """The notebook's variables that this code reads before it has bound them itself."""
    needed, bound = set[str](), set[str]()
    for statement in tree.body:
        read, binds = _read_by(statement), set(_bound_by(statement))
        if not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
            read -= binds  # Such as a loop's own variable. In `sizes = sizes[:2]` it is the earlier one.
        needed |= read - bound
        bound |= binds
    return needed


def _bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _bound_by(child)


def _read_by(statement: ast.stmt) -> set[str]:
    """Python's own analysis of scopes tells a function's local names from the notebook's."""
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    mentioned = {name.id for name in names}
    try:
        tables = [symtable.symtable(ast.unparse(statement), "<cell>", "exec")]
    except SyntaxError:  # IPython allows `await` outside a function, and Python does not.
        return mentioned
    # The table does not count `sizes += more` as reading `sizes`.
    read = set(_bound_by(statement.target)) if isinstance(statement, ast.AugAssign) else set()
    for table in tables:
        tables.extend(table.get_children())
        read |= {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    # From Python 3.12, the table of a statement also holds the variables of its comprehensions.
    loops = (node.target for node in ast.walk(statement) if isinstance(node, ast.comprehension))
    return read - {name for target in loops for name in _bound_by(target)}
