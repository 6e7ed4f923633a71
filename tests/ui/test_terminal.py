"""The app as a process, on a real pseudo-terminal."""

import sys

import psutil
import pytest

from tests.support import wait_until
from tests.terminal import STEPSCOPE, Terminal
from tests.ui.driver import GRAPHS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
LEAVES_THE_ALTERNATE_SCREEN = b"\x1b[?1049l"


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", ["q", "ctrl+c", "SIGTERM", "SIGKILL"])
def test_however_it_ends_no_process_is_left_and_the_terminal_is_restored(tmp_path, ending):
    import termios

    with Terminal(*STEPSCOPE, GRAPHS / "gated.py", cwd=tmp_path) as terminal:
        terminal.wait_for("paused at the start")
        terminal.send(" ")
        terminal.wait_for("running step 2")
        children = terminal.process.children(recursive=True)
        assert children
        if ending.startswith("SIG"):
            terminal.process.kill() if ending == "SIGKILL" else terminal.process.terminate()
        else:
            terminal.send("q" if ending == "q" else "\x03")
        status = terminal.exit_status()
        wait_until(lambda: all(map(gone, children)))
        if ending != "SIGKILL":
            assert status == 0
            assert LEAVES_THE_ALTERNATE_SCREEN in terminal.output and b"Traceback" not in terminal.output
            assert termios.tcgetattr(terminal.slave) == terminal.modes
