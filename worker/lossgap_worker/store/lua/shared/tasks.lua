-- A job's tasks are numbered across its stages. The current stage has those from `first` to before
-- `last`, and task `last` combines their parts. Messages name a task, and may be lost or repeated.

-- The priority falls, from 0 to 9, as a job uses up worker time. One with long tasks starts lower.
local function message(id, task)
  local seconds = number(id, 'seconds') + number(id, 'longest_task')
  local priority = math.floor(math.log(1 + seconds) / math.log(2))
  return {job = id, task = tonumber(task), priority = math.min(priority, 9),
    build = field(id, 'build')}
end

-- Deadlines are rounded up, so that the queue is searched once for many waiting tasks.
local function set_claim_deadline(member)
  local step = given.lease / 2
  redis.call('ZADD', DUE, math.ceil((now + given.lease) / step) * step, member)
end

-- Only a window of tasks is open at a time, so that a large job cannot flood the queue.
local function release(id)
  local task, done, last = number(id, 'released'), number(id, 'done'), number(id, 'last')
  local window = math.max(2 * live_slots(field(id, 'build')), 4)
  local messages = {}
  while task < math.min(done < last and last or last + 1, done + window) do
    redis.call('SADD', key(id, 'open'), task)
    set_claim_deadline(id .. ':' .. task)
    table.insert(messages, message(id, task))
    task = task + 1
  end
  redis.call('HSET', key(id), 'released', task)
  return messages
end

-- The forecast of the work that is left, times what the job's tasks have taken over their own
-- forecasts. Both sums start at a second, or one slow task would set the pace.
local function note_time_left(id)
  local pace = (1 + number(id, 'timed')) / (1 + number(id, 'expected'))
  local jobs = math.max(redis.call('ZCARD', key('active', 'running')), 1)
  local slots = math.max(live_slots(field(id, 'build')), 1) / jobs
  local left = math.max(number(id, 'left'), 0)
  local serial = math.min(number(id, 'serial'), left)
  redis.call('HSET', key(id), 'eta', pace * math.max(serial + (left - serial) / slots, left / slots))
end

local function open_stage(id, stage, forecast)
  local first = number(id, 'done')
  drop_work(id, 'parts')
  redis.call('HSET', key(id), 'stage', stage, 'first', first, 'released', first,
    'last', first + forecast.stage_tasks, 'total', first + forecast.tasks,
    'longest_task', forecast.longest_task, 'left', forecast.seconds,
    'serial', forecast.serial_seconds)
  note_time_left(id)
  return release(id)
end

local function close_task(id, task)
  redis.call('SREM', key(id, 'open'), task)
  redis.call('ZREM', DUE, id .. ':' .. task)
  redis.call('HDEL', LEASES, id .. ':' .. task)
  if redis.call('GET', PROMOTED) == id .. ':' .. task then redis.call('DEL', PROMOTED) end
end

local function drop_tasks(id)
  for _, task in ipairs(redis.call('SMEMBERS', key(id, 'open'))) do close_task(id, task) end
  drop_work(id, 'parts')
  drop_work(id, 'outputs')
  redis.call('UNLINK', key(id, 'mishaps'))
end

local function count_mishap(id, kind, task)
  count(kind)
  return redis.call('HINCRBY', key(id, 'mishaps'), kind .. ':' .. task, 1)
end

local function own_task() return given.job .. ':' .. given.task end

local function holds_lease() return redis.call('HGET', LEASES, own_task()) == given.token end

-- Whether the caller's work on its task is still wanted.
local function is_wanted()
  return field(given.job, 'build') == given.build
    and redis.call('SISMEMBER', key(given.job, 'open'), given.task) == 1
end

local function book_task_done()
  close_task(given.job, given.task)
  redis.call('HINCRBY', key(given.job), 'done', 1)
  redis.call('HINCRBYFLOAT', key(given.job), 'seconds', given.seconds)
  count('units')
  redis.call('HINCRBYFLOAT', TOTALS, 'unit_seconds', given.seconds)
  for _, bound in ipairs({0.1, 0.3, 1, 3, 10, 30, 100, 300}) do
    count('units_within:' .. bound, given.seconds <= bound and 1 or 0)
  end
end
