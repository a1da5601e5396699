"""The `cipherbench` command, and its exit statuses.

`parser` defines the arguments, and `main` runs the module of the command that they name: `doctor`, `bench`,
`compare` or `new_study`. Each of those has a function `run(arguments)` that returns an exit status.
`speed_report`, `survey_report`, `recommendation` and `notes` make the report of `bench`, which
`measure.markup` writes as text, Markdown or LaTeX. `compiling` shortens the survey's first run.
"""

DONE = 0
SLOWER = 1
"""`--fail-slower` found a slowdown. Python gives 1 for any uncaught exception, so `main` catches them all."""
MISTAKE = 2
"""An argument or a file is wrong, or there is too little memory or disk space."""
BROKEN = 3
"""A back end gave a wrong result, or something crashed."""
NOT_JUDGED = 4
"""`--fail-slower` found no slowdown, but cannot rule one out."""
INTERRUPTED = 130
"""The user pressed Ctrl-C. A shell gives this status for SIGINT."""
PIPE_CLOSED = 141
"""The program that read our output has ended. A shell gives this status for SIGPIPE."""
