"""Reading test files as their frameworks do."""
