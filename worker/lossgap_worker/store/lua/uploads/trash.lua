return redis.call('ZREVRANGEBYSCORE', TRASH, now, '-inf', 'LIMIT', 0, given.most)
