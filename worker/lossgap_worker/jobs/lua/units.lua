-- A unit's life: claimed under a lease, and committed once. Messages may be lost or repeated.

local UNIT_SECONDS_BUCKETS = {0.1, 0.3, 1, 3, 10, 30, 100, 300}

local function member() return given.job .. ':' .. given.unit end

-- Whether the caller's work on the unit is still wanted.
local function is_wanted()
  return field(given.job, 'build') == given.build
    and redis.call('SISMEMBER', key(given.job, 'open'), given.unit) == 1
end

local function holds_lease() return redis.call('HGET', LEASES, member()) == given.token end

local function fail(id, code, detail)
  if not is_active(id) then return end
  redis.call('HSET', key(id), 'error_code', code, 'error_detail', detail)
  count('failures:' .. code)
  finish(id, 'failed')
end

local function mishaps(id, kind, unit)
  count(kind)
  return redis.call('HINCRBY', key(id, 'mishaps'), kind .. ':' .. unit, 1)
end

local function note_time(seconds)
  count('units')
  redis.call('HINCRBYFLOAT', TOTALS, 'unit_seconds', seconds)
  for _, bound in ipairs(UNIT_SECONDS_BUCKETS) do
    count('units_within:' .. bound, seconds <= bound and 1 or 0)
  end
end

function act.claim()
  if not is_wanted() or redis.call('HEXISTS', LEASES, member()) == 1 then return false end
  redis.call('HSET', LEASES, member(), given.token)
  redis.call('ZADD', DUE, now + given.lease, member())
  redis.call('HSET', key(given.job), 'served_at', now)
  if redis.call('HSETNX', key(given.job), 'started_at', now) == 1 then
    set_status(given.job, 'running')
  end
  count('claims')
  return {needs_plan = field(given.job, 'needs_plan') and true}
end

function act.renew()
  if holds_lease() then
    redis.call('ZADD', DUE, now + given.lease, member())
    redis.call('HSET', key(given.job), 'served_at', now)
  end
  return is_wanted()
end

function act.commit()
  if not is_wanted() then return {} end
  local id = given.job
  close_unit(id, given.unit)
  note_time(given.seconds)
  local seconds = tonumber(redis.call('HINCRBYFLOAT', key(id), 'seconds', given.seconds))
  if redis.call('HINCRBY', key(id), 'done', 1) == number(id, 'total') then
    redis.call('HSET', key(id), 'result', text, 'reruns', given.reruns)
    charge(id, #text + #given.reruns)
    finish(id, 'succeeded')
  elseif seconds > given.max_job_seconds then
    fail(id, 'time_limit', 'The job used more than max_job_seconds (' .. given.max_job_seconds
      .. ') of worker time. Score fewer features, or use a faster learner.')
  else
    redis.call('HSET', key(id, 'outputs'), given.unit, text)
    return release(id)
  end
  return {}
end

-- A job taken over from another build starts anew, cut into units as this build cuts it.
function act.replan()
  if not is_wanted() or not field(given.job, 'needs_plan') then return {} end
  drop_units(given.job)
  redis.call('HDEL', key(given.job), 'needs_plan')
  redis.call('HSET', key(given.job), 'stages', cjson.encode(given.stages), 'total', given.total,
    'longest_unit', given.longest_unit, 'released', 0)
  return release(given.job)
end

function act.fail()
  if is_wanted() then fail(given.job, given.code, given.detail) end
end

-- Only a parent that saw this unit's process die calls this, so other deaths cost no strike.
function act.strike()
  if not is_wanted() or not holds_lease() then return {} end
  if mishaps(given.job, 'crashes', given.unit) >= 5 then
    fail(given.job, 'worker_crashed', 'A unit of this job killed its process five times, most '
      .. 'likely for lack of memory. Use fewer rows or columns, or give the workers more memory.')
    return {}
  end
  redis.call('HDEL', LEASES, member())
  await_claim(member())
  return {message(given.job, given.unit)}
end
