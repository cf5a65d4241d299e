import asyncio

from react.models.pools import MAX_POOLS, POOL_SIZE, Pools


def test_slow_requests_all_get_a_place_up_to_the_limit():
    async def main():
        pools = Pools(object)
        places = await asyncio.gather(*(pools.borrow() for _ in range(MAX_POOLS * POOL_SIZE)))
        one_more = asyncio.create_task(pools.borrow())
        await asyncio.sleep(0.01)
        assert not one_more.done()
        pools.give_back(7)
        return len({pools.client(place) for place in places}), await one_more

    assert asyncio.run(main()) == (MAX_POOLS, 7)


def test_quick_requests_share_a_few_pools():
    async def request(pools):
        place = await pools.borrow()
        await asyncio.sleep(0)
        pools.give_back(place)
        return place

    async def main():
        pools = Pools(object)
        return await asyncio.gather(*(request(pools) for _ in range(1000)))

    assert len(set(asyncio.run(main()))) < 5


def test_a_request_that_stops_waiting_takes_no_place():
    async def main():
        pools = Pools(object)
        waiting = [asyncio.create_task(pools.borrow()) for _ in range(50)]
        await asyncio.sleep(0)
        for task in waiting:
            task.cancel()
        return await asyncio.gather(*(pools.borrow() for _ in range(POOL_SIZE)))

    assert set(asyncio.run(main())) == {0}
