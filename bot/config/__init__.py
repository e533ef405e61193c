"""`mirror.toml`: its types, and reading, editing and describing it."""

from bot.config.load import load, nearest_config, parse_config, read_text
from bot.config.model import FILE_NAME, PLACEHOLDER, REPO_NAME, Config, Mirror, OpenPulls, Rename, clean_path
from bot.config.schema import config_schema
