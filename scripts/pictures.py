"""Make the pictures in docs/ from real runs of the samples: `uv run python -m scripts.pictures`."""

import asyncio
import re

from tests.support import ROOT
from tests.ui.driver import opened

SIZE = (132, 42)
FOLDER = ROOT / "docs" / "pictures"


async def save(user, name):
    await user.at_rest()
    svg = user.app.export_screenshot(title="stepscope", simplify=True)
    # Without the web font, so that viewing the docs fetches nothing.
    svg = re.sub(r"@font-face\s*\{.*?\}", "", svg, flags=re.DOTALL)
    (FOLDER / f"{name}.svg").write_text(svg, encoding="utf-8")


async def main():
    FOLDER.mkdir(exist_ok=True)
    async with opened("research", SIZE) as user:
        await user.press("space", then="✓ done")
        await user.press("m", then="paused at the start")
        await user.press("n", then="before step 2")
        await user.press("n", then="before step 3")
        await user.moves_to("⇒ notes")
        await save(user, "steps")
        await user.press("space", then="✓ done")
        await user.pilot.resize_terminal(SIZE[0], 20)
        await user.press("c", then="Compare")
        await save(user, "compare")
    async with opened("waves", SIZE) as user:
        await user.press("space", then="✓ done")
        await user.press("t", "4", then=["whole run", "pool-queue"])
        await save(user, "threads")


asyncio.run(main())
