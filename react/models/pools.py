"""The async HTTP clients of one event loop, and the pace at which they open connections.

A connection pool's bookkeeping grows with its connections on every request, so many small pools beat one
large one. Each client has one such pool.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Hashable
from typing import Any

POOL_SIZE, MAX_POOLS = 10, 100


class Pools:
    """A request borrows the number of a pool that has room for it, uses that client, and gives it back."""

    def __init__(self, new_client: Callable[[], Any]) -> None:
        self._new_client = new_client
        self._clients: dict[int, Any] = {}
        self._free: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        self._count = self._waiting = 0
        self._growing = self._given_back = False

    async def borrow(self) -> int:
        if self._free.empty() and not self._growing:
            self._grow_soon()
        self._waiting += 1
        try:
            return await self._free.get()
        finally:
            self._waiting -= 1

    def client(self, number: int) -> Any:
        if number not in self._clients:
            self._clients[number] = self._new_client()
        return self._clients[number]

    def give_back(self, number: int) -> None:
        self._given_back = True
        self._free.put_nowait(number)

    def _grow_soon(self) -> None:
        self._growing, self._given_back = True, False
        asyncio.get_running_loop().call_soon(self._grow)

    def _grow(self) -> None:
        """Add a pool only after a round of the loop in which no connection came free.

        If some come free in every round, the CPU is the limit, and more of them would only cost memory.
        """
        self._growing = False
        if self._waiting and self._count < MAX_POOLS:
            if self._free.empty() and not self._given_back:
                for _ in range(POOL_SIZE):
                    self._free.put_nowait(self._count)
                self._count += 1
            self._grow_soon()

    async def live(self, key: Hashable) -> AsyncGenerator[None, None]:
        """A loop closes its suspended generators as it ends: the only notice of that which asyncio gives."""
        try:
            yield
        finally:
            if _of_loops.pop(key, None):
                for client in list(self._clients.values()):
                    await client.close()


_of_loops: dict[Any, tuple[Pools, AsyncGenerator[None, None]]] = {}


async def pools_of_this_loop(new_client: Callable[[Any], Any], route: Hashable) -> Pools:
    key = asyncio.get_running_loop(), route
    if key not in _of_loops:
        for old in list(_of_loops):
            if old[0].is_closed():
                _of_loops.pop(old, None)
        pools = Pools(lambda: new_client(route))
        _of_loops[key] = pools, (lifetime := pools.live(key))
        await anext(lifetime)
    return _of_loops[key][0]
