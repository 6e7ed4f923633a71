"""The viewer's end of the graph's process: start it, steer it, stop it."""
