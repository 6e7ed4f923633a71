import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """The app remembers inputs and traces, and saves into the working directory."""
    monkeypatch.setattr("stepscope.control.memory.user_state_path", lambda name: tmp_path / "state" / name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)
