"""Pull requests as input: `#N`, `Depends on`, mirroring upstream's open ones, and merging the bot's on request."""
