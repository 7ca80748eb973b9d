-- Only a parent that saw this task's process die calls this, so other deaths do not count.
if not is_wanted() or not holds_lease() then return end
if count_mishap(given.job, 'crashes', given.task) >= 5 then
  return fail(given.job, 'worker_crashed', 'A task of this job killed its process five times, most '
    .. 'likely for lack of memory. Use fewer rows or columns, or give the workers more memory.')
end
redis.call('HDEL', LEASES, own_task())
set_claim_deadline(own_task())
return {message(given.job, given.task)}
