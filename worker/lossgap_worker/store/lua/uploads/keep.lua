local id = given.id
if not field(id, 'owner') then return end
list_upload(id)
redis.call('ZREM', UNKEPT, id)
if given.retention > 0 then start_retention(id) else keep_for_good(id) end
