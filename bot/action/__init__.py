"""The GitHub Action: it parses inputs and events, prints for the runner, and holds no logic."""
