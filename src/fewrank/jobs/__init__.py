"""Work on a live workspace, outside DVC's graph. Each reads files, calls functions and writes."""
