-- Its owner knows of an upload that is listed, and may yet use it.
local id = given.id
if not (field(id, 'owner') and redis.call('ZSCORE', index_of_upload(id), id)) then
  erase_if_unused(id)
end
