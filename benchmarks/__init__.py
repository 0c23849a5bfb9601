"""Quality and speed beside peers, in one run. See docs/figures.md."""
