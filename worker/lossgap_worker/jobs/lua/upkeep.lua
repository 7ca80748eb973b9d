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
  local again = message(id, unit)
  -- A long job that newer ones keep passing gets one unit to the front now and then.
  if again.priority > 0 and now - number(id, 'served_at') > given.lease then
    redis.call('HSET', key(id), 'served_at', now)
    again.priority = 0
  end
  return again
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
