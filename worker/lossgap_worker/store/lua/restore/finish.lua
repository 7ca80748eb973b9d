-- Makes a record of its stub, unless that has expired. The text has the fields, as JSON.
local id = given.id
if not field(id, 'format') then return false end
if field(id, 'owner') then return true end
for name, value in pairs(cjson.decode(text)) do redis.call('HSET', key(id), name, value) end
redis.call('HDEL', key(id), 'writing:restore', 'files_bytes')
redis.call('ZREM', UNKEPT, id)
charge(id, given.bytes + given.text_bytes)
if not field(id, 'status') then
  redis.call('ZADD', index_of_upload(id), given.position, id)
  return true
end

redis.call('HSET', key(id), 'files_bytes', given.bytes)
list_job(id, field(id, 'status'))
for _, upload in ipairs(uploads_of(id)) do
  if field(upload, 'owner') then redis.call('SADD', key(upload, 'jobs'), id) end
end
local idempotency = field(id, 'idempotency')
if idempotency and not redis.call('SET', idempotency, id, 'NX') then
  redis.call('HDEL', key(id), 'idempotency')
end
if field(id, 'expires_at') then redis.call('ZADD', EXPIRY, field(id, 'expires_at'), id) end
if is_active(id) then  -- an overdue task of a build that is gone has a worker start it afresh
  redis.call('HSET', key(id), 'build', 'none')
  redis.call('SADD', key(id, 'open'), 0)
  redis.call('ZADD', DUE, now, id .. ':0')
end
return true
