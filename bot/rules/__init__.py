"""A mirror's rules, as pure functions of data."""
