"""Modal screens that ask the user for something."""
