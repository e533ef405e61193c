"""The log as a table, CSV, Markdown or a web page."""
