-- The task met an outage of the storage. It comes again when overdue, and counts as no mishap,
-- unless the storage keeps answering that it lacks the file.
if not is_wanted() or not holds_lease() then return end
if given.is_missing and count_mishap(given.job, 'misses', given.task) >= 5 then
  return fail(given.job, 'file_missing', given.detail)
end
redis.call('HDEL', LEASES, own_task())
redis.call('ZADD', DUE, now + given.lease / 2, own_task())
