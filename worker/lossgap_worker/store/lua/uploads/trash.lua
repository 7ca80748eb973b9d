-- A restore may have brought a folder back into use.
local notes = {}
for _, note in ipairs(redis.call('ZREVRANGEBYSCORE', TRASH, now, '-inf', 'LIMIT', 0, given.most)) do
  local id = note:match('^[^:-]+')
  if field(id, 'in_storage') and folder_of(id) == note:match('^[^:]+') then
    redis.call('ZREM', TRASH, note)
  else
    table.insert(notes, note)
  end
end
return notes
