"""The instrumentation: the only code that knows LangGraph's private names."""
