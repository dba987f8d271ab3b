import base64
import random

from wirecode.tools import pages
from wirecode.tools.coverage import START


async def test_the_quick_way_gives_the_same_page_or_none():
    dice = random.Random(0)
    encoded = base64.b64encode(dice.randbytes(600)).decode()
    pieces = ["word ", "é", "\n", "\n", "\r\n", "x" * 70, f"{encoded[:76]}\n" * 10, encoded]
    taken = 0
    for _ in range(1000):
        text = "".join(dice.choices(pieces, [30, 9, 20, 20, 1, 3, 1, 1], k=dice.randrange(25)))
        budget = dice.choice([len(text) + dice.randrange(40) + 20, 5000])
        line_chars = dice.choice([budget // 2, 30])

        async def chunks(text=text):
            yield text

        if quick := pages.plain_page(text, budget, line_chars):
            taken += 1
            assert quick == await pages.page(chunks(), START, 0, budget, line_chars)
    assert 200 < taken < 800
