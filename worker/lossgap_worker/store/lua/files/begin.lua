-- Returns the folder to write the piece in, unless the job has it or does not want it.
local id = given.job
if not is_wanted() or field(id, given.piece) then return end
redis.call('HSETNX', key(id), 'files_bytes', 0)
if given.in_storage then begin_writing(id, given.token, given.bytes) end
return folder_of(id)
