local id = given.job
if not field(id, 'files_bytes') or folder_of(id) ~= given.folder then  -- dropped meanwhile
  if given.in_storage then redis.call('ZADD', TRASH, now, given.folder) end
  return
end
redis.call('HDEL', key(id), 'writing:' .. given.token)
if redis.call('HSETNX', key(id), given.piece, given.entry) == 1 then
  redis.call('HINCRBY', key(id), 'files_bytes', given.bytes)
  charge(id, given.bytes)
end
