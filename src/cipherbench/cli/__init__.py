"""The `cipherbench` command: arguments in, tables and one of these exit statuses out."""

DONE = 0
SLOWER = 1
"""And nothing else, though Python would give it for any exception."""
MISTAKE = 2
"""In the arguments or the files, or a lack of memory or disk."""
BROKEN = 3
"""A back end gave a wrong result, or something crashed."""
NOT_JUDGED = 4
"""`--fail-slower` found nothing slower, and cannot rule it out."""
INTERRUPTED, PIPE_CLOSED = 130, 141
"""As a shell reports SIGINT and SIGPIPE."""
