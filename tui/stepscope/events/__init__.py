"""What the graph's process and the viewer say to each other, and the trace file that keeps it."""
