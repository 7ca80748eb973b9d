if not field(given.id, 'owner') then return end
list_upload(given.id)
redis.call('HSET', key(given.id), 'expires_at', now + given.retention)
redis.call('ZADD', EXPIRY, now + given.retention, given.id)
