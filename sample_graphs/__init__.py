"""Ordinary LangGraph files, each showing one thing about the engine."""
