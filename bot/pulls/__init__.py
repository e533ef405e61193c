"""Pull requests as input: `#N`, `Depends on`, the gates for upstream's open ones, and merging the bot's on request."""
