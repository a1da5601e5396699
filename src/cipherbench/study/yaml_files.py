"""Reading the YAML files that users type, such as `params.yaml`, with errors that name the line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

_HINT = 'Text that holds a colon, or starts with a bracket or a quote, goes in quotes: "Ciphers: a survey".'


def read_yaml(path: Path, name: str, as_text: bool = False) -> Any:
    """Read a YAML file, which an error message calls `name`.

    With `as_text`, every value is a string, so `No` and `2010.10` stay as they were typed.
    """
    content = path.read_bytes()
    try:
        for key in _repeated_keys(yaml.compose(content, yaml.SafeLoader)):
            raise ValueError(f"In {name}, line {key.start_mark.line + 1} sets {key.value} a second time.")
        return yaml.load(content, yaml.BaseLoader if as_text else yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"{name} is not valid YAML at line {line}: {error.problem}. {_HINT}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"{name} is not valid YAML. Save it as UTF-8: {error}") from None


def _repeated_keys(node: yaml.Node | None) -> Iterator[yaml.Node]:
    """The keys that a mapping sets a second time. PyYAML would silently take the last value."""
    if isinstance(node, yaml.MappingNode):
        seen = []
        for key, value in node.value:
            if key.value in seen:
                yield key
            seen.append(key.value)
            yield from _repeated_keys(value)
