-- A dataset that was posted by itself is kept until it expires. Any dataset stays while a job
-- refers to it.

local function erase_dataset(id)
  refund(id)
  redis.call('UNLINK', key(id), key(id, 'chunks'), key(id, 'jobs'))
  redis.call('ZREM', EXPIRY, id)
end

local function erase_if_unused(id)
  if not field(id, 'expires_at') and redis.call('SCARD', key(id, 'jobs')) == 0 then
    erase_dataset(id)
  end
end

-- Reserves room before the chunks arrive. If they never do, the reservation expires.
function act.open_dataset()
  if not has_room(given.bytes) then return false end
  redis.call('HSET', key(given.id), 'format', given.format, 'owner', given.owner,
    'read', given.read, 'description', text)
  charge(given.id, given.bytes)
  redis.call('ZADD', EXPIRY, now + 600000, given.id)
  return true
end

function act.keep_dataset()
  redis.call('HSET', key(given.id), 'expires_at', now + given.retention)
  redis.call('ZADD', EXPIRY, now + given.retention, given.id)
end

function act.discard_dataset() erase_if_unused(given.id) end

function act.delete_dataset()
  if not is_owned(given.id) then return 'unknown' end
  for _, job in ipairs(redis.call('SMEMBERS', key(given.id, 'jobs'))) do
    if not field(job, 'finished_at') then return job end
  end
  erase_dataset(given.id)
  return 'deleted'
end
