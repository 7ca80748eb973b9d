allow_when_full()
if given.outcome ~= 'postponed' then
  count('webhooks:' .. given.outcome)
elseif field(given.job, 'webhook_attempts') then
  redis.call('HINCRBY', key(given.job), 'webhook_attempts', -1)
end
if given.outcome == 'retried' or given.outcome == 'postponed' then
  redis.call('ZADD', WEBHOOKS, 'XX', now + given.delay, given.job)
else
  redis.call('ZREM', WEBHOOKS, given.job)
end
