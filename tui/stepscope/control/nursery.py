"""Keep a spare child that has already imported LangGraph, and see every child to its end."""

from stepscope.control.child import Child


class Nursery:
    def __init__(self) -> None:
        self._spare: Child | None = None
        self._children: list[Child] = []

    def prepare(self, environment: dict[str, str]) -> Child:
        # LangGraph reads some variables as it is imported, so a spare serves only the environment that it began in.
        if not (self._spare and self._spare.alive and self._spare.environment == environment):
            if self._spare:
                self._spare.kill()
            self._spare = Child(environment)
            self._children = [child for child in self._children if child.alive] + [self._spare]
        return self._spare

    def take(self, environment: dict[str, str]) -> Child:
        child, self._spare = self.prepare(environment), None
        return child

    def close(self) -> None:
        if self._spare:
            self._spare.kill()
        for child in self._children:
            child.stop()
        for child in self._children:
            child.wait()
