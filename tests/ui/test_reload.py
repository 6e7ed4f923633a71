from pathlib import Path

from tests.ui.driver import GRAPHS, opened


async def test_a_change_is_announced_a_syntax_error_survived_and_all_else_kept():
    source = (GRAPHS / "counter.py").read_text()
    file = Path("내 그래프.py")
    file.write_text(source)

    async def rewrite(text):
        await user.until(lambda: user.feed.watcher and user.feed.watcher.watching.is_set())
        file.write_text(text)
        await user.sees("has changed. Press r to reload", "r reload")

    async with opened(file, breakpoints=["finish"], input={"n": 4}) as user:
        await user.press("space", then="breakpoint on `finish`")
        await rewrite(source.replace("def count(state):", "def count(state)"))
        line = source.splitlines().index("def count(state):") + 1
        await user.press("r", then=["did not load", "SyntaxError", f"line {line}"])

        await rewrite(source.replace('["n"] + 1', '["n"] + 9'))
        await user.press("r", then="paused at the start")
        await user.press("space", then="breakpoint on `finish`")
        assert [run.root.state["n"] for run in user.feed.runs] == [6, 13]
