-- Only a parent that saw this task's process die calls this, so other deaths do not count.
if not is_wanted() or not holds_lease() then return end
local crashes = count_mishap(given.job, 'crashes', given.task)
-- Once may be the fault of another task, with which it shared the memory.
if given.for_memory and count_mishap(given.job, 'memory_kills', given.task) >= 2 then
  return fail(given.job, 'out_of_memory', 'A task of this job was killed twice for lack of memory. '
    .. given.advice)
end
if crashes >= 5 then
  return fail(given.job, 'worker_crashed', 'A task of this job killed its process five times, '
    .. 'perhaps for lack of memory. ' .. given.advice)
end
redis.call('HDEL', LEASES, own_task())
set_claim_deadline(own_task())
return {message(given.job, given.task)}
