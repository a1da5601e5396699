from cipherbench.study.notebook_cells import code_cells, heading, measuring_cells  # noqa: F401  FORWARD
from cipherbench.study.notebook_parameters import RUN_OPTIONS as NO_SETTINGS  # noqa: F401  FORWARD
from cipherbench.study.notebook_parameters import (  # noqa: F401  FORWARD
    as_meant,
    parameter_names,
    refuse_unknown_parameters,
)
from cipherbench.study.notebook_script import as_script  # noqa: F401  FORWARD
