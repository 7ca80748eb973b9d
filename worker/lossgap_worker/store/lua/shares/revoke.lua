if is_owned(given.id) then redis.call('HDEL', key(given.id), 'shares') end
