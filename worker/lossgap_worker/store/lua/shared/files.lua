-- The files that a job owns. Each piece is a field `file:NAME:NUMBER` of its record.

-- A job that starts afresh gets a new folder, so that the erasure of the old one cannot hit it.
local function folder_of(id)
  local dropped = field(id, 'folders_dropped')
  return dropped and id .. '-' .. dropped or id
end

local function drop_files(id)
  if not field(id, 'files_bytes') then return end
  if field(id, 'in_storage') then throw_away_blobs(id, folder_of(id)) end
  for _, name in ipairs(redis.call('HKEYS', key(id))) do
    if name:find('^file:') or name:find('^writing:') then redis.call('HDEL', key(id), name) end
  end
  drop_work(id, 'files')
  redis.call('HDEL', key(id), 'in_storage')
  redis.call('HINCRBY', key(id), 'folders_dropped', 1)
end
