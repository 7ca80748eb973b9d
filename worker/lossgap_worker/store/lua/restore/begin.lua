-- Tells whether the store lacks the record. A stub without an owner then stands for it while its
-- files are written, and takes them along if the restore is cut off.
local id = given.id
if field(id, 'owner') then return false end
redis.call('HSET', key(id), 'format', given.format, 'files_bytes', 0)
if given.in_storage then begin_writing(id, 'restore', given.bytes) end
redis.call('ZADD', UNKEPT, writing_deadline(given.bytes), id)
return true
