-- A job's life: queued, running, ended, erased.

local function is_active(id)
  local status = field(id, 'status')
  return status == 'queued' or status == 'running'
end

local function set_status(id, status)
  local owner, old = field(id, 'owner'), field(id, 'status')
  if old then
    redis.call('ZREM', key('index', owner, old), id)
    redis.call('ZREM', key('active', old), id)
  end
  if status then
    redis.call('HSET', key(id), 'status', status)
    redis.call('ZADD', key('index', owner, status), field(id, 'position'), id)
    if is_active(id) then redis.call('ZADD', key('active', status), field(id, 'created_at'), id) end
  end
end

-- The index is named by a digest, so that no column's name stands in a key.
local function list_by_target(id)
  if not field(id, 'target') then
    local target = cjson.decode(field(id, 'spec')).target
    redis.call('HSET', key(id), 'target', redis.sha1hex(type(target) == 'string' and target or ''))
  end
  local index = key('index', field(id, 'owner'), 'target', field(id, 'target'))
  redis.call('ZADD', index, field(id, 'position'), id)
end

local function list_job(id, status)
  redis.call('ZADD', key('index', field(id, 'owner'), 'all'), field(id, 'position'), id)
  list_by_target(id)
  set_status(id, status)
end

local function unlist_job(id)
  local owner = field(id, 'owner')
  set_status(id, nil)
  redis.call('ZREM', key('index', owner, 'all'), id)
  redis.call('ZREM', key('index', owner, 'target', field(id, 'target') or ''), id)
end

local function finish(id, status)
  if not is_active(id) then return end
  allow_when_full()
  drop_tasks(id)
  if status ~= 'succeeded' then drop_files(id) end
  set_status(id, status)
  redis.call('HSET', key(id), 'finished_at', now)
  redis.call('HDEL', key(id), 'build', 'stage', 'first', 'last', 'released', 'longest_task',
    'served_at', 'left', 'serial', 'timed', 'expected', 'eta')
  if replicas_to_await() > 0 then redis.call('HSET', key(id), 'unconfirmed', 1) end
  if given.retention > 0 then start_retention(id) end
  for _, upload in ipairs(uploads_of(id)) do start_table_expiry(upload) end
  if field(id, 'has_webhook') == '1' then redis.call('ZADD', WEBHOOKS, now, id) end
  count('jobs:' .. status)
  redis.call('PUBLISH', key('ended'), id)
end

local function fail(id, code, detail)
  if not is_active(id) then return end
  redis.call('HSET', key(id), 'error_code', code, 'error_detail', detail)
  charge(id, #detail)
  count('failures:' .. code)
  finish(id, 'failed')
end

local function erase_job(id)
  finish(id, 'canceled')
  local uploads, idempotency = uploads_of(id), field(id, 'idempotency')
  unlist_job(id)
  if field(id, 'series') then redis.call('ZREM', key(field(id, 'series'), 'jobs'), id) end
  redis.call('ZREM', EXPIRY, id)
  redis.call('ZREM', WEBHOOKS, id)
  if idempotency then redis.call('DEL', idempotency) end
  drop_files(id)
  refund(id)
  redis.call('UNLINK', key(id))
  for _, upload in ipairs(uploads) do release_upload(upload, id) end
  count('erasures')
end

local function idempotency_key() return key('idempotency', given.owner, given.idempotency) end

local function find_earlier()
  local id = given.idempotency ~= '' and redis.call('GET', idempotency_key())
  if not id then return nil end
  if field(id, 'fingerprint') ~= given.fingerprint then return {refused = 'reused'} end
  return {job = id, record = redis.call('HGETALL', key(id))}
end
