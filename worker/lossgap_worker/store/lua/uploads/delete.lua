-- Returns an unfinished job that stands in the way, if there is one.
if not is_owned(given.id) then return end
for _, job in ipairs(redis.call('SMEMBERS', key(given.id, 'jobs'))) do
  if not field(job, 'finished_at') then return job end
end
erase_upload(given.id)
