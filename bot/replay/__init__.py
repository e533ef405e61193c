"""The engine: find the position, plan the steps, apply them, write the commits."""
