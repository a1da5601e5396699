"""FORWARD: this whole file goes once its callers import from the new places."""

from cipherbench.measure.statistics.case_times import median_time as median_time  # FORWARD
from cipherbench.measure.statistics.case_times import rounds_of as rounds_of  # FORWARD
from cipherbench.measure.statistics.column_names import CASE_COLUMNS as CASE_COLUMNS  # FORWARD
from cipherbench.measure.statistics.column_names import SAMPLE_COLUMNS as SAMPLE_COLUMNS  # FORWARD
from cipherbench.measure.statistics.speedup import compare as compare  # FORWARD
from cipherbench.measure.statistics.summary import summarize as summarize  # FORWARD
from cipherbench.measure.statistics.table_checks import flagged as flagged  # FORWARD
from cipherbench.measure.statistics.table_checks import has_processes as has_processes  # FORWARD
from cipherbench.measure.statistics.table_checks import with_columns as with_columns  # FORWARD
