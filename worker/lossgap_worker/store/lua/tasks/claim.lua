local id = given.job
if not is_wanted() then return end
if redis.call('HSETNX', LEASES, own_task(), given.token) == 1 then count('claims') end
if not holds_lease() then return end
redis.call('ZADD', DUE, now + given.lease, own_task())
redis.call('HSET', key(id), 'served_at', now)
if redis.call('HSETNX', key(id), 'started_at', now) == 1 then set_status(id, 'running') end
return {stage = number(id, 'stage'), first = number(id, 'first'), last = number(id, 'last')}
