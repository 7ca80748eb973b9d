local chunks = key(given.id, 'chunks')
if field(given.id, 'format') and redis.call('LLEN', chunks) == given.at then
  redis.call('RPUSH', chunks, text)
end
