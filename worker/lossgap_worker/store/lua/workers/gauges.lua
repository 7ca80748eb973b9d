local oldest = redis.call('ZRANGE', key('active', 'queued'), 0, 0, 'WITHSCORES')[2]
return {
  jobs_queued = redis.call('ZCARD', key('active', 'queued')),
  jobs_running = redis.call('ZCARD', key('active', 'running')),
  units_waiting = redis.call('ZCARD', DUE) - redis.call('HLEN', LEASES),
  oldest_queued_seconds = oldest and (now - oldest) / 1000 or 0,
  worker_slots = live_slots(),
}
