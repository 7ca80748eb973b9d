redis.call('HSET', key(given.id), 'expires_at', now + given.retention)
redis.call('ZADD', EXPIRY, now + given.retention, given.id)
