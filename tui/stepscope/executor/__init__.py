"""The graph's process: load a target, run it, obey commands."""
