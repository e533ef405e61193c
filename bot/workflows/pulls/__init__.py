"""Pull requests: delivering by one, mirroring upstream's open ones, and waiting for others."""
