local until_then = given.alive and now + given.lease / 2 or 0
allow_when_full()
replicas_to_await()  -- which notes those that come and go
for _, slots in ipairs({SLOTS, key('slots', given.build)}) do
  for slot = 1, given.slots do
    redis.call('ZADD', slots, until_then, given.worker .. ':' .. slot)
  end
  redis.call('ZREMRANGEBYSCORE', slots, '-inf', now)
  redis.call('PEXPIRE', slots, 3600000)
end
