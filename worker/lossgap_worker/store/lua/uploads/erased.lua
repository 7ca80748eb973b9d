redis.call('ZREM', TRASH, given.note)
