"""The folder that goes on PYTHONPATH to record a program from its start."""
