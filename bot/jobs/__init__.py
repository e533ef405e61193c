"""A job is a function that yields operations. This package applies a job, and has the steps that jobs share."""

from bot.jobs.in_order import Squash, in_order, prefetch
from bot.jobs.prepare import follow_rules, prepare, require_certainty
from bot.jobs.series import Job, Operations, Remarks, Series
