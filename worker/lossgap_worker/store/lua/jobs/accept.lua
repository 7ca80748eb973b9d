local id, owner, earlier = given.id, given.owner, find_earlier()
if earlier then return earlier end
if not is_owned(given.dataset) then return {refused = 'dataset'} end
local unfinished = redis.call('ZCARD', key('index', owner, 'queued'))
  + redis.call('ZCARD', key('index', owner, 'running'))
if unfinished >= given.max_queued_jobs then return {refused = 'quota'} end
if not has_room(#text) then return {refused = 'storage'} end

-- Microseconds order the jobs without telling one caller how many the others have.
local last = tonumber(redis.call('HGET', TOTALS, 'position')) or 0
local position = string.format('%.0f', math.max(clock[1] * 1000000 + clock[2], last + 1))
redis.call('HSET', TOTALS, 'position', position)
redis.call('HSET', key(id), 'format', given.format, 'owner', owner, 'position', position,
  'dataset', given.dataset, 'spec', text, 'build', given.build, 'created_at', now, 'done', 0,
  'has_webhook', given.has_webhook and 1 or 0)
charge(id, #text)
if given.idempotency ~= '' then
  redis.call('SET', idempotency_key(), id)
  redis.call('HSET', key(id), 'idempotency', idempotency_key(), 'fingerprint', given.fingerprint)
end
redis.call('SADD', key(given.dataset, 'jobs'), id)
redis.call('ZADD', key('index', owner, 'all'), position, id)
set_status(id, 'queued')
local messages = open_stage(id, 0, given.forecast)
return {job = id, record = redis.call('HGETALL', key(id)), messages = messages}
