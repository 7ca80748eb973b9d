-- For an upload that waits for its job. Without one, it goes as a job's own table would.
local id = given.id
if not field(id, 'owner') then return end
list_upload(id)
redis.call('ZADD', UNKEPT, now + given.upload_retention, id)
start_table_expiry(id)
