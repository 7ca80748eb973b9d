-- A job's life: accepted, a window of units released at a time, ended, erased.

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

-- The priority falls, from 0 to 9, as a job uses up worker time. One with long units starts lower.
local function message(id, unit)
  local seconds = number(id, 'seconds') + number(id, 'longest_unit')
  local priority = math.floor(math.log(1 + seconds) / math.log(2))
  return {job = id, unit = tonumber(unit), priority = math.min(priority, 9),
    build = field(id, 'build')}
end

-- Deadlines are rounded up, so that the queue is searched once for many waiting units.
local function await_claim(member)
  local step = given.lease / 2
  redis.call('ZADD', DUE, math.ceil((now + given.lease) / step) * step, member)
end

local function release(id)
  local unit, done, limit = number(id, 'released'), number(id, 'done'), number(id, 'total')
  for _, start in ipairs(cjson.decode(field(id, 'stages'))) do
    if start > done then limit = math.min(limit, start) end
  end
  limit = math.min(limit, done + math.max(2 * live_slots(field(id, 'build')), 4))
  local messages = {}
  while unit < limit do
    redis.call('SADD', key(id, 'open'), unit)
    await_claim(id .. ':' .. unit)
    table.insert(messages, message(id, unit))
    unit = unit + 1
  end
  redis.call('HSET', key(id), 'released', unit)
  return messages
end

local function close_unit(id, unit)
  redis.call('SREM', key(id, 'open'), unit)
  redis.call('ZREM', DUE, id .. ':' .. unit)
  redis.call('HDEL', LEASES, id .. ':' .. unit)
  if redis.call('GET', PROMOTED) == id .. ':' .. unit then redis.call('DEL', PROMOTED) end
end

local function drop_units(id)
  for _, unit in ipairs(redis.call('SMEMBERS', key(id, 'open'))) do close_unit(id, unit) end
  redis.call('UNLINK', key(id, 'outputs'), key(id, 'mishaps'))
end

local function finish(id, status)
  if not is_active(id) then return end
  drop_units(id)
  set_status(id, status)
  redis.call('HSET', key(id), 'finished_at', now, 'expires_at', now + given.retention)
  redis.call('ZADD', EXPIRY, now + given.retention, id)
  if field(id, 'has_webhook') == '1' then redis.call('ZADD', WEBHOOKS, now, id) end
  count('jobs:' .. status)
  redis.call('PUBLISH', key('ended'), id)
end

local function erase_job(id)
  finish(id, 'canceled')
  local dataset, idempotency = field(id, 'dataset'), field(id, 'idempotency')
  set_status(id, nil)
  redis.call('ZREM', key('index', field(id, 'owner'), 'all'), id)
  redis.call('ZREM', EXPIRY, id)
  redis.call('ZREM', WEBHOOKS, id)
  if idempotency then redis.call('DEL', idempotency) end
  refund(id)
  redis.call('UNLINK', key(id))
  redis.call('SREM', key(dataset, 'jobs'), id)
  erase_if_unused(dataset)
end

local function idempotency_key() return key('idempotency', given.owner, given.idempotency) end

function act.find_earlier()
  local id = given.idempotency ~= '' and redis.call('GET', idempotency_key())
  if not id then return false end
  if field(id, 'fingerprint') ~= given.fingerprint then return {refused = 'reused'} end
  return {job = id, record = redis.call('HGETALL', key(id))}
end

function act.accept()
  local id, owner, earlier = given.id, given.owner, act.find_earlier()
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
    'dataset', given.dataset, 'spec', text, 'build', given.build, 'created_at', now,
    'stages', cjson.encode(given.stages), 'total', given.total, 'done', 0,
    'longest_unit', given.longest_unit, 'has_webhook', given.has_webhook and 1 or 0)
  charge(id, #text)
  if given.idempotency ~= '' then
    redis.call('SET', idempotency_key(), id)
    redis.call('HSET', key(id), 'idempotency', idempotency_key(), 'fingerprint', given.fingerprint)
  end
  redis.call('SADD', key(given.dataset, 'jobs'), id)
  redis.call('ZADD', key('index', owner, 'all'), position, id)
  set_status(id, 'queued')
  return {job = id, record = redis.call('HGETALL', key(id)), messages = release(id)}
end

function act.cancel()
  if is_owned(given.id) then finish(given.id, 'canceled') end
end

function act.delete_job()
  if not is_owned(given.id) then return false end
  erase_job(given.id)
  return true
end
