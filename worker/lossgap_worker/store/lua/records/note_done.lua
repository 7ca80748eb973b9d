allow_when_full()
redis.call('HSET', TOTALS, given.name, 1)
