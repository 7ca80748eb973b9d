-- Reserves room before the chunks arrive. If they never do, the reservation expires.
if not has_room(given.bytes) then return false end
redis.call('HSET', key(given.id), 'format', given.format, 'owner', given.owner,
  'read', given.read, 'description', text)
charge(given.id, given.bytes)
redis.call('ZADD', EXPIRY, now + 600000, given.id)
return true
