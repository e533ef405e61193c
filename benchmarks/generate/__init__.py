"""Seeded histories: the same arguments always give the same commit ids."""
