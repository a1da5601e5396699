from cipherbench.study.cell_variables import bound_names  # noqa: F401  FORWARD
from cipherbench.study.syntax import parse_cell_leniently as parse_or_quote  # noqa: F401  FORWARD
