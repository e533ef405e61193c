"""A job is a generator of operations. This package applies a job, and has the steps that several jobs share."""

from bot.jobs.in_order import Squash, in_order, prefetch
from bot.jobs.prepare import follow_rules, prepare, require_certainty
from bot.jobs.series import Job, Operations, Remarks, Series
