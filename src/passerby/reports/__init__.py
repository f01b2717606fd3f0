"""Self-contained HTML pages: the counts, an evaluation, and a scene with its zone editor."""
