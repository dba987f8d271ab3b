"""The time, as the machines and the log know it. A test can hand the app another clock."""

import asyncio
import time
from functools import lru_cache

LONGEST_SLEEP_S = 30  # a machine that was suspended wakes with much of a long sleep still to go


class Clock:
    def now(self) -> int:
        """Milliseconds since 1970."""
        return int(time.time() * 1000)

    async def sleep_until(self, moment: int) -> None:
        while (left := moment - self.now()) > 0:
            await asyncio.sleep(min(left / 1000, LONGEST_SLEEP_S))


def day_of(moment: int) -> str:
    return _day_of_minute(moment // 60_000, time.tzname)


@lru_cache(4)
def _day_of_minute(minute: int, zone: object) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(minute * 60))
