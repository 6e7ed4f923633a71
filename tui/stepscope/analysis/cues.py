"""Cheap signs that a step is worth a rule's attention. Most steps give none, and then cost no rule anything.

They are plain integers because `enum.Flag` takes longer to combine than a whole step may.
"""

from stepscope.events.topology import START
from stepscope.model import Step
from stepscope.model.parts import NO_NOTES

EVERY_STEP = 1 << 0
FIRST = 1 << 1  # of its call
FAILED = 1 << 2
PARALLEL = 1 << 3
SLOW_PARALLEL = 1 << 4  # and its times can be trusted
HELD_LOOP = 1 << 5
STEERED = 1 << 6  # a task returned a `goto` or a `Send`
STRAY_TARGET = 1 << 7
STRAY_KEY = 1 << 8
ECHO = 1 << 9  # a write may hold what its key held before
CHANGED = 1 << 10  # a value changed other than by its write
CACHE = 1 << 11

SLOW = 50_000


def cues_of(step: Step) -> int:
    call = step.call
    graph = call.graph
    nodes = graph.nodes
    tasks = step.tasks
    cues = EVERY_STEP if step.index else EVERY_STEP | FIRST
    if len(tasks) > 1:
        cues |= PARALLEL | SLOW_PARALLEL if step.duration >= SLOW and not step.beside_pause else PARALLEL
    if step.failed:
        cues |= FAILED
    if step.changes:
        cues |= CHANGED
    if step.nested:
        cues |= ECHO
    if graph.has_cache or (call.parent and call.run.root.graph.has_cache):
        cues |= CACHE
    for task in tasks:
        if task.holds:
            cues |= HELD_LOOP
        if task.notes is not NO_NOTES:
            notes = task.notes
            if notes.unknown_keys:
                cues |= STRAY_KEY
            if notes.gotos:
                cues |= STEERED
            for target in notes.sends:
                cues |= STEERED if target in nodes else STRAY_TARGET
        for target in task.targets:
            if target not in nodes or target == START:
                cues |= STRAY_TARGET
    for merge in step.merges:
        for fold in merge.folds:
            if fold.size is None:
                break
            write = fold.write
            if fold.via == "replace":
                if fold.change != "write":
                    cues |= CHANGED
            elif write.echo != "no" or write.base or (type(write.value) is list and len(write.value) > 1):
                cues |= ECHO
                break
    return cues
