"""The stored format of docs/provenance.md: writing it, and reading it back from the monorepo."""
