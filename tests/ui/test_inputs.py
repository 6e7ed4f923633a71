import json
from pathlib import Path

from tests.ui.driver import GRAPHS, opened


async def test_the_editor_is_prefilled_keeps_bad_text_and_remembers_without_secrets():
    target = f"{GRAPHS / 'talking.py'}:form"
    async with opened(target) as user:
        await user.press("n", then=['"city": ""', '"days": 0'])
        await user.types('{"city": "서울", "days": ', then=["Not valid JSON", "서울"])
        await user.types('{"citi": "서울"}', then="Did you mean `city`?")
        await user.types('{"city": "서울", "days": 2, "api_key": "planted-key-123"}', then="Press n to run")
        await user.press("space", then=["✓ done", "days: 3"])
        assert "planted-key-123" not in user.text
    memory = next(Path("state").rglob("*.json"))
    assert list(json.loads(memory.read_text(encoding="utf-8"))["inputs"].values()) == [
        {"city": "서울", "days": 2, "api_key": "[masked]"}
    ]
    async with opened(target) as user:
        await user.press("e", then='"city": "서울"')
        await user.press("ctrl+s", then="Type the real value")


async def test_a_conversation_is_typed_and_continued_on_one_thread():
    async with opened(f"{GRAPHS / 'talking.py'}:chat", checkpointer="memory") as user:
        await user.press("e", then="Type the message")
        await user.press("h", "i", "enter", then="Press n to run")
        await user.press("space", then="assistant: heard 1: hi")
        await user.press("p")
        await user.types("again", then="assistant: heard 3: again")
        await user.press("3", then=["user  hi", "assistant  heard 1: hi", "user  again"])


async def test_each_interrupt_gets_its_own_answer_after_a_restart_with_a_checkpointer():
    async with opened(f"{GRAPHS / 'talking.py'}:approvals", input={"answers": []}) as user:
        await user.press("space", then=["The graph asks", "and 1 more"])
        await user.press("a", then="needs a checkpointer")
        await user.press("enter", then="paused at the start")
        await user.press("space", then="Press a to answer")
        await user.press("space", then="Question 1 of 2")
        for number in (1, 2):
            await user.sees(f"Question {number} of 2")
            await user.types("yes" if "ok for finance?" in user.app.screen._about else '{"fee": 3}')
        await user.sees("✓ done")
        assert user.feed.run.root.output == {"answers": ["finance=yes", "legal={'fee': 3}"]}


async def test_resumes_given_at_the_start_are_used():
    async with opened("approval", resumes=("yes",)) as user:
        await user.press("space", then=["✓ done", "refunded 120"])
