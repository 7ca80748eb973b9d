-- Reserves room before the bytes arrive. If they never do, the reservation expires.
local id, bytes = given.id, given.bytes + #text + #given.read
if field(id, 'owner') then return true end
if not has_room(bytes) then return false end
redis.call('HSET', key(id), 'format', given.format, 'owner', given.owner, 'read', given.read,
  'description', text, 'file', given.bytes)
charge(id, bytes)
if given.in_storage then begin_writing(id, 'file', given.bytes) end
redis.call('ZADD', UNKEPT, writing_deadline(given.bytes), id)
return true
