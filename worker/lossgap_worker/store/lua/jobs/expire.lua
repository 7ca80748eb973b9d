for _, id in ipairs(due_by_now(EXPIRY, 200)) do
  redis.call('ZREM', EXPIRY, id)
  if field(id, 'status') then
    erase_job(id)
  else
    redis.call('HDEL', key(id), 'expires_at')
    erase_if_unused(id)
  end
end
