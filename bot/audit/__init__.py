"""What the monorepo's history tells about tests and provenance: the log, traces, the proof, and reports."""
