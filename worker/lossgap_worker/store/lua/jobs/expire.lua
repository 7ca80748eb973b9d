-- Tells whether more is left to do.
local MOST = 200

local function end_retention(id)
  if field(id, 'status') then return erase_job(id) end
  redis.call('HDEL', key(id), 'expires_at')
  erase_if_unused(id)
end

-- Up to format 4 every record had an expiry, as do those stored while a retention was set.
local function take_expiry_off(id)
  if field(id, 'status') then
    redis.call('HDEL', key(id), 'expires_at')
    list_by_target(id)
    for _, upload in ipairs(uploads_of(id)) do start_table_expiry(upload) end
  elseif is_kept(id) then
    keep_for_good(id)
  else  -- an upload whose bytes are still awaited
    redis.call('ZADD', UNKEPT, 'NX', redis.call('ZSCORE', EXPIRY, id), id)
  end
end

local retains = given.retention > 0
local timed = retains and due_by_now(EXPIRY, MOST) or redis.call('ZRANGE', EXPIRY, 0, MOST - 1)
for _, id in ipairs(timed) do
  allow_when_full()
  if retains then end_retention(id) else take_expiry_off(id) end
  redis.call('ZREM', EXPIRY, id)
end

local unkept = due_by_now(UNKEPT, MOST)
for _, id in ipairs(unkept) do
  redis.call('ZREM', UNKEPT, id)
  local has_expired = redis.call('HDEL', key(id), 'table_expires_at') == 1
  if has_expired and not user_of(id) then erase_upload(id) else erase_if_unused(id) end
end
return #timed == MOST or #unkept == MOST
