"""Starting, resuming and opening runs: assembly, the scheduler, signals and export."""
