-- An upload's timers start once all that may use it is restored.
local id = given.id
erase_if_unused(id)
for name, timers in pairs({expires_at = EXPIRY, table_expires_at = UNKEPT}) do
  if number(id, name) > 0 then redis.call('ZADD', timers, field(id, name), id) end
end
