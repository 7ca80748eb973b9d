local id = given.job
if not is_wanted() or redis.call('HSETNX', LEASES, own_task(), given.token) == 0 then return end
redis.call('ZADD', DUE, now + given.lease, own_task())
redis.call('HSET', key(id), 'served_at', now)
if redis.call('HSETNX', key(id), 'started_at', now) == 1 then set_status(id, 'running') end
count('claims')
return {stage = number(id, 'stage'), first = number(id, 'first'), last = number(id, 'last')}
