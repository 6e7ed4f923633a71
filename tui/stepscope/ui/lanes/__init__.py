"""The Steps and Threads views."""
