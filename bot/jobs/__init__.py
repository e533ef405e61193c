"""A job is a function that yields operations. `series.py` applies one; `prepare.py` and `in_order.py` are shared."""

from bot.jobs.prepare import require_certainty
from bot.jobs.replay import Replay
from bot.jobs.series import Job, Operations, Series
from bot.jobs.sync import Sync
