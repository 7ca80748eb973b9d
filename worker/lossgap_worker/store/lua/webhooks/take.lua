-- The next attempt is booked before this one is made, so a caller's death loses nothing.
local id = due_by_now(WEBHOOKS, 1)[1]
if not id then return end
allow_when_full()
local attempt = redis.call('HINCRBY', key(id), 'webhook_attempts', 1)
redis.call('ZADD', WEBHOOKS, now + given.timeout, id)
return {job = id, attempt = attempt, owner = field(id, 'owner'), alerts = number(id, 'alerts')}
