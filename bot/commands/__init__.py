"""One module for each command. One that writes gives `run` a job, which is its own or comes from `bot.jobs`."""
