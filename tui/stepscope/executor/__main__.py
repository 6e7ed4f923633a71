from stepscope.executor.pipes import Pipes

# Before any other import, so that nothing can print into the events.
pipes = Pipes()

from stepscope.executor.server import serve  # noqa: E402

serve(pipes)
