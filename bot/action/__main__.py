import sys

from bot.action.commands import main

sys.exit(main())
