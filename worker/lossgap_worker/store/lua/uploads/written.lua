if field(given.id, 'format') then
  redis.call('HSET', key(given.id), given.name, given.bytes)
  redis.call('HDEL', key(given.id), 'writing:' .. given.name)
else
  redis.call('ZADD', TRASH, now, given.id)  -- it was deleted meanwhile
end
