"""The rows, by name.

A row is a function of a `Bench`. It sets up a `Site` for each `Contender`, and returns the `Goal`s that compare them.
To add one, write such a function and list it in a module's `ROWS`.
"""

from benchmarks.rows import action, catch_ups, commands, imports, traffic

ROWS = imports.ROWS | catch_ups.ROWS | commands.ROWS | traffic.ROWS | action.ROWS
