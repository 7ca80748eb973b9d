-- Tells whether the caller is to write this form. One that was begun and given up is paid for.
local id, begun = given.id, tonumber(field(given.id, 'writing:' .. given.name))
if not field(id, 'in_storage') or field(id, given.name) then return false end
if begun and begun > now then return false end
if not begun then
  -- A cache does not take the last tenth of the room.
  if not has_room(given.bytes + given.max_stored_bytes / 10) then return false end
  charge(id, given.bytes)
end
begin_writing(id, given.name, given.bytes)
return true
