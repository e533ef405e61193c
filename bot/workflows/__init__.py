"""One module for each command: config, fetch, position, plan, apply, write, deliver, report."""
