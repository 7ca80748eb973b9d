local id, owner, earlier = given.id, given.owner, find_earlier()
if earlier then return earlier end
if is_owned(id) then return {job = id, record = redis.call('HGETALL', key(id))} end
if not is_owned(given.dataset) then return {refused = 'dataset'} end
if given.model ~= '' and not is_owned(given.model) then return {refused = 'model'} end
if given.baseline ~= '' and not is_owned(given.baseline) then return {refused = 'dataset'} end
local unfinished = redis.call('ZCARD', key('index', owner, 'queued'))
  + redis.call('ZCARD', key('index', owner, 'running'))
if unfinished >= given.max_queued_jobs then return {refused = 'quota'} end
if not has_room(#text) then return {refused = 'storage'} end
if series_refusal() then return {refused = series_refusal()} end

redis.call('HSET', key(id), 'format', given.format, 'owner', owner, 'position', next_position(),
  'dataset', given.dataset, 'spec', text, 'build', given.build, 'created_at', now, 'done', 0,
  'has_webhook', given.has_webhook and 1 or 0)
charge(id, #text)
if given.idempotency ~= '' then
  redis.call('SET', idempotency_key(), id)
  redis.call('HSET', key(id), 'idempotency', idempotency_key(), 'fingerprint', given.fingerprint)
end
if given.model ~= '' then redis.call('HSET', key(id), 'model', given.model) end
if given.baseline ~= '' then redis.call('HSET', key(id), 'baseline', given.baseline) end
for _, upload in ipairs(uploads_of(id)) do
  redis.call('SADD', key(upload, 'jobs'), id)
  list_upload(upload)
end
list_job(id, 'queued')
if given.series ~= '' then join_series(id, given.series) end
local messages = open_stage(id, 0, given.forecast)
return {job = id, record = redis.call('HGETALL', key(id)), messages = messages}
