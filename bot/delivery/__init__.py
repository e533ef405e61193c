"""How new commits reach the monorepo: by a push, or by a pull request."""
