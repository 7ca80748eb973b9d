-- What every worker's parent does on a timer.

local function due_by_now(set, most)
  return redis.call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, most)
end

function act.heartbeat()
  local until_then = given.alive and now + given.lease / 2 or 0
  for _, slots in ipairs({SLOTS, key('slots', given.build)}) do
    for slot = 1, given.slots do
      redis.call('ZADD', slots, until_then, given.worker .. ':' .. slot)
    end
    redis.call('ZREMRANGEBYSCORE', slots, '-inf', now)
    redis.call('PEXPIRE', slots, 3600000)
  end
end

function act.live_slots() return live_slots() end

local function take_over(id)
  local queue = key('queue', field(id, 'build'))
  for priority = 1, 9 do redis.call('UNLINK', queue, queue .. '#' .. priority) end
  drop_units(id)
  redis.call('HSET', key(id), 'build', given.build, 'needs_plan', 1, 'stages', '[0]', 'total', 1,
    'done', 0, 'released', 0)
  return release(id)[1]
end

local function look_into(id, unit)
  local build, member = field(id, 'build'), id .. ':' .. unit
  if build ~= given.build and live_slots(build) == 0 then return take_over(id) end
  if redis.call('HDEL', LEASES, member) == 1 and mishaps(id, 'lost_leases', unit) >= 100 then
    return fail(id, 'worker_crashed', 'Workers died 100 times while they ran a unit of this job.')
  end
  await_claim(member)
  return message(id, unit)
end

-- Of the jobs that newer ones keep passing, the longest unserved gets a unit to the front. Only
-- one such unit is under way at a time, or a backlog would hold up every small job.
local function promote(messages)
  local chosen, since = nil, now - given.lease
  for _, each in ipairs(messages) do
    local served_at = math.max(number(each.job, 'served_at'), number(each.job, 'created_at'))
    if each.priority > 0 and served_at < since then chosen, since = each, served_at end
  end
  if not chosen then return end
  local unit = chosen.job .. ':' .. chosen.unit
  if redis.call('SET', PROMOTED, unit, 'NX', 'PX', 6 * given.lease) then chosen.priority = 0 end
end

function act.overdue()
  local messages = {}
  for _, member in ipairs(due_by_now(DUE, 10000)) do
    local id, unit = member:match('(.+):(%d+)')
    local deadline = tonumber(redis.call('ZSCORE', DUE, member))
    if deadline and deadline <= now and number(id, 'format') <= given.format then
      messages[#messages + 1] = look_into(id, unit)
    end
  end
  promote(messages)
  return messages
end

function act.expire()
  for _, id in ipairs(due_by_now(EXPIRY, 200)) do
    redis.call('ZREM', EXPIRY, id)
    if field(id, 'status') then
      erase_job(id)
    else
      redis.call('HDEL', key(id), 'expires_at')
      erase_if_unused(id)
    end
  end
end

-- The next attempt is booked before this one is made, so a caller's death loses nothing.
function act.take_webhook()
  local id = due_by_now(WEBHOOKS, 1)[1]
  if not id then return false end
  local attempt = redis.call('HINCRBY', key(id), 'webhook_attempts', 1)
  redis.call('ZADD', WEBHOOKS, now + given.timeout, id)
  return {job = id, attempt = attempt, owner = field(id, 'owner')}
end

function act.settle_webhook()
  count('webhooks:' .. given.outcome)
  if given.outcome == 'retried' then
    redis.call('ZADD', WEBHOOKS, 'XX', now + given.delay, given.job)
  else
    redis.call('ZREM', WEBHOOKS, given.job)
  end
end

function act.gauges()
  local oldest = redis.call('ZRANGE', key('active', 'queued'), 0, 0, 'WITHSCORES')[2]
  return {
    jobs_queued = redis.call('ZCARD', key('active', 'queued')),
    jobs_running = redis.call('ZCARD', key('active', 'running')),
    units_waiting = redis.call('ZCARD', DUE) - redis.call('HLEN', LEASES),
    oldest_queued_seconds = oldest and (now - oldest) / 1000 or 0,
    worker_slots = live_slots(),
  }
end
