from tests.ui.driver import GRAPHS, opened


async def test_nothing_from_a_graph_becomes_markup_or_a_control_code():
    async with opened(GRAPHS / "awkward.py") as user:
        await user.press("space", then=["✗ error", "검색", '"] --> end'])
        seen = [user.text]
        for row in range(user.screen.steps.count):
            user.screen.steps.action_move(row - user.screen.steps.cursor)
            for tab in "12345":
                user.screen.action_do(f"tab_{['task', 'merge', 'state', 'findings', 'log'][int(tab) - 1]}")
                await user.pilot.pause()
                seen += [user.text, user.screen.inspector.text]
        for keys in (["escape", "t"], ["t"], ["B"], ["escape", "f"], ["escape", "F"], ["escape", "e"]):
            await user.press(*keys)
            seen.append(user.text)
        everything = "".join(seen)
        assert not {"\x1b", "\x07", "\x9b"} & set(everything)
        for literal in ("[bold red]x[/] \\x1b[2J", "[@click=app.quit]", "안녕하세요", "⇒ [/]"):
            assert literal in everything


async def test_the_app_outlives_a_graph_that_ends_its_process():
    async with opened(f"{GRAPHS / 'awkward.py'}:dying") as user:
        await user.press("space", then=["exited with status 7", "cut"])
        await user.press("r", then="paused at the start")


async def test_a_file_with_several_graphs_offers_them():
    async with opened(GRAPHS / "talking.py", ready="has several graphs") as user:
        await user.chooses("form")
        await user.sees("talking.py:form", "paused at the start")
