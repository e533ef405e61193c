"""One module for each command. One that writes has a job, which makes operations, and gives that to `run`."""
