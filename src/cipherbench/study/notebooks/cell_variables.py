"""Which of a notebook's variables a cell reads, binds and changes, found without running the cell."""

import ast
import symtable
from collections.abc import Iterable, Iterator

from cipherbench.study.notebooks import syntax

_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_METHODS_THAT_CHANGE_A_CONTAINER = (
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
_FUNCTIONS_THAT_CHANGE_THE_BACKENDS = (
    "add_block_cipher",
    "add_stream_cipher",
    "add_authenticated_cipher",
    "add_backend",
    "add_library",
    "remove_own",
)


def bound_names(tree: ast.Module) -> list[str]:
    """The variables that the cell assigns, defines or imports, in their order."""
    return list(dict.fromkeys(name for statement in tree.body for name in bound_by(statement)))


def surely_bound_names(tree: ast.Module) -> set[str]:
    """The variables that the cell binds outside any branch or loop, so their earlier values do not matter."""
    branching = ast.If | ast.For | ast.While | ast.Try | ast.Match
    return {name for each in tree.body if not isinstance(each, branching) for name in bound_by(each)}


def changed_names(tree: ast.Module) -> set[str]:
    """The variables that the cell binds or changes in place, as `sizes.append(2)` and `plan[0] = 3` do."""
    names = set(bound_names(tree))
    statements = (statement for statement in tree.body if not isinstance(statement, _DEFINITION))
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Attribute | ast.Subscript) and _changes_its_object(node):
                owner = _leftmost(node)
                if isinstance(owner, ast.Name):
                    names.add(owner.id)
    return names


def _changes_its_object(node: ast.Attribute | ast.Subscript) -> bool:
    if isinstance(node, ast.Attribute) and node.attr in _METHODS_THAT_CHANGE_A_CONTAINER:
        return True
    return not isinstance(node.ctx, ast.Load)


def _leftmost(node: ast.expr) -> ast.expr:
    """The start of a chain of attributes and subscripts: `plan` in `plan["aes"].sizes`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node


def changes_the_backends(tree: ast.Module) -> bool:
    """Whether the cell adds or removes a user's cipher or back end, which no variable shows."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return any(syntax.last_name(call) in _FUNCTIONS_THAT_CHANGE_THE_BACKENDS for call in calls)


def needed_names(tree: ast.Module, earlier_cells: Iterable[ast.Module]) -> set[str]:
    """The variables that the cell reads before it has bound them itself.

    If one is a function of an earlier cell, the variables that this function reads count too. It reads them
    when it is called, so a cell between its definition and the call may have set them.
    """
    needed, bound = set[str](), set[str]()
    for statement in tree.body:
        read = _read_by(statement)
        binds = set(bound_by(statement))
        # A loop reads its own variable, but `sizes = sizes[:2]` reads the earlier one.
        if not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign):
            read -= binds
        needed |= read - bound
        bound |= binds

    earlier_statements = (statement for cell in earlier_cells for statement in cell.body)
    definitions = {each.name: each for each in earlier_statements if isinstance(each, _DEFINITION)}
    while called := needed & definitions.keys():
        for name in called:
            needed |= _read_by(definitions.pop(name))
    return needed


def bound_by(node: ast.AST) -> Iterator[str]:
    """The variables that a statement binds in its own scope."""
    if isinstance(node, _DEFINITION):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from bound_by(child)


def _read_by(statement: ast.stmt) -> set[str]:
    """The global variables that a statement reads. Python's symbol tables tell them from local ones."""
    try:
        tables = [symtable.symtable(ast.unparse(statement), "<cell>", "exec")]
    except SyntaxError:  # IPython allows `await` outside a function, and Python does not.
        return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    # The table does not count `sizes += more` as reading `sizes`.
    read = set(bound_by(statement.target)) if isinstance(statement, ast.AugAssign) else set()
    for table in tables:
        tables.extend(table.get_children())
        read |= {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    # From Python 3.12, the table of a statement also holds the variables of its comprehensions.
    loop_targets = (node.target for node in ast.walk(statement) if isinstance(node, ast.comprehension))
    return read - {name for target in loop_targets for name in bound_by(target)}
