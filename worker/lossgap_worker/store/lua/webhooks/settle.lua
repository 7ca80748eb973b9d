count('webhooks:' .. given.outcome)
if given.outcome == 'retried' then
  redis.call('ZADD', WEBHOOKS, 'XX', now + given.delay, given.job)
else
  redis.call('ZREM', WEBHOOKS, given.job)
end
