"""What the monorepo's history tells about tests and provenance: the log, the proof, and how both are shown."""
