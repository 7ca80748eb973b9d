local id = given.id
if not field(id, 'owner') then return end
list_upload(id)
redis.call('ZREM', UNKEPT, id)
if given.retention > 0 then start_retention(id) else redis.call('HSET', key(id), 'kept', 1) end
