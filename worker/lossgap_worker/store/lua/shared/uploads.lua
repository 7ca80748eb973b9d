-- An upload is a dataset or a model. Each kind has an index, named after the start of its ids.
local function index_of_upload(id)
  return key('index', field(id, 'owner'), string.match(id, '^%a+'))
end

local function list_upload(id)
  redis.call('ZADD', index_of_upload(id), 'NX', next_position(), id)
end

-- By then a write has ended, at 100 kB a second or more, or else its process has died.
local function writing_deadline(bytes) return now + 600000 + math.ceil(bytes / 100) end

local function begin_writing(id, name, bytes)
  redis.call('HSET', key(id), 'in_storage', 1, 'writing:' .. name, writing_deadline(bytes))
end

-- A write that is under way may land after the erasure, so that is repeated at its deadline.
local function throw_away_blobs(id, folder)
  redis.call('ZADD', TRASH, now, folder)
  for _, name in ipairs(redis.call('HKEYS', key(id))) do
    if name:find('^writing:') then
      redis.call('ZADD', TRASH, field(id, name), folder .. ':' .. name)
    end
  end
end

local function erase_upload(id)
  allow_when_full()
  if field(id, 'in_storage') then throw_away_blobs(id, id) end
  if field(id, 'owner') then
    redis.call('ZREM', index_of_upload(id), id)
    count('erasures')
  end
  refund(id)
  redis.call('UNLINK', key(id), key(id, 'chunks'), key(id, 'files'), key(id, 'jobs'))
  redis.call('ZREM', EXPIRY, id)
  redis.call('ZREM', UNKEPT, id)
end

-- An upload that was posted by itself is kept, until `expires_at` or, if that is empty, for good.
local function is_kept(id) return field(id, 'expires_at') end

local function keep_for_good(id) redis.call('HSET', key(id), 'expires_at', '') end

-- An unfinished job, or another record that needs the upload's bytes, if there is one.
local function user_of(id)
  for _, holder in ipairs(redis.call('SMEMBERS', key(id, 'jobs'))) do
    if not field(holder, 'finished_at') then return holder end
  end
end

local function erase_if_unused(id)
  if not is_kept(id) and redis.call('SCARD', key(id, 'jobs')) == 0 then erase_upload(id) end
end

-- A table that came with a job expires before the job does. A model that came with it does not.
local function start_table_expiry(id)
  if not id:find('^ds_') or not field(id, 'owner') or is_kept(id) then return end
  redis.call('HSET', key(id), 'table_expires_at', now + given.upload_retention)
  redis.call('ZADD', UNKEPT, now + given.upload_retention, id)
end

local function release_upload(id, holder)
  redis.call('SREM', key(id, 'jobs'), holder)
  erase_if_unused(id)
  if not field(id, 'table_expires_at') then start_table_expiry(id) end
end

local function uploads_of(job)
  local uploads = {}
  for _, name in ipairs({'dataset', 'model', 'baseline'}) do
    uploads[#uploads + 1] = field(job, name) or nil
  end
  return uploads
end
