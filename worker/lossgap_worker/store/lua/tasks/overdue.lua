local messages, dead_builds = {}, {}

-- The job starts anew, with one task in which this build plans it.
local function take_over(id)
  table.insert(dead_builds, field(id, 'build'))
  drop_tasks(id)
  drop_files(id)
  redis.call('HSET', key(id), 'build', given.build, 'format', given.format, 'done', 0,
    'seconds', 0)
  local forecast = {stage_tasks = 0, tasks = 1, longest_task = 0, serial_seconds = 0,
    seconds = number(id, 'left') + number(id, 'expected')}
  return open_stage(id, -1, forecast)[1]
end

local function requeue(id, task)
  local build, due = field(id, 'build'), id .. ':' .. task
  if build ~= given.build and live_slots(build) == 0 then return take_over(id) end
  if redis.call('HDEL', LEASES, due) == 1 and count_mishap(id, 'lost_leases', task) >= 100 then
    return fail(id, 'worker_crashed', 'Workers died 100 times while they ran a task of this job.')
  end
  set_claim_deadline(due)
  return message(id, task)
end

-- Raises to the top priority one task of the job that has waited longest for a worker. Only
-- one such task is under way at a time, or a backlog would hold up every small job.
local function promote()
  local chosen, since = nil, now - given.lease
  for _, each in ipairs(messages) do
    local served_at = math.max(number(each.job, 'served_at'), number(each.job, 'created_at'))
    if each.priority > 0 and served_at < since then chosen, since = each, served_at end
  end
  if not chosen then return end
  local task = chosen.job .. ':' .. chosen.task
  if redis.call('SET', PROMOTED, task, 'NX', 'PX', 6 * given.lease) then chosen.priority = 0 end
end

for _, due in ipairs(due_by_now(DUE, 10000)) do
  local id, task = due:match('(.+):(%d+)')
  local deadline = tonumber(redis.call('ZSCORE', DUE, due))
  if deadline and deadline <= now and number(id, 'format') <= given.format then
    messages[#messages + 1] = requeue(id, task)
  end
end
promote()
return {messages = messages, dead_builds = dead_builds}
