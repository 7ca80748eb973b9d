-- Tells whether replicas have yet to confirm it. Without a text, the result lies in the storage.
local id = given.job
if not is_wanted() then return false end
book_task_done()
redis.call('HSET', key(id), 'total', field(id, 'done'))
if given.alerts > 0 then redis.call('HSET', key(id), 'alerts', given.alerts) end
if field(id, 'series') then
  redis.call('HSET', key(id), 'digest', given.digest)
  charge(id, #given.digest)
end
if text ~= '' then
  redis.call('HSET', key(id), 'result', text, 'reruns', given.comparers)
  charge(id, #text + #given.comparers)
end
if field(id, 'file:spec:0') then
  list_by_target(id)
  charge(id, -#field(id, 'spec'))
  redis.call('HDEL', key(id), 'spec')
end
finish(id, 'succeeded')
return field(id, 'unconfirmed') ~= false
