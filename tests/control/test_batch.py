import pytest

from stepscope.control import batch
from stepscope.control.launch import RunOptions
from stepscope.control.targets import TargetError, resolve
from tests.cli.projects import graph_file, write


def test_a_refused_call_is_an_error(tmp_path):
    source = """
        from langgraph.checkpoint.base import BaseCheckpointSaver

        class Unreachable(BaseCheckpointSaver):
            def list(self, config):
                raise ConnectionError("the database is down")

        graph = build(lambda state: {}).compile(checkpointer=Unreachable())
    """
    write(tmp_path, {"flow.py": graph_file(source)})
    with pytest.raises(TargetError, match="was not called: ConnectionError: the database is down"):
        batch.run_to_end(resolve(str(tmp_path / "flow.py")), RunOptions(resumes=("yes",)), print)
