if holds_lease() then
  allow_when_full()
  redis.call('ZADD', DUE, now + given.lease, own_task())
  redis.call('HSET', key(given.job), 'served_at', now)
end
return is_wanted()
