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
  if field(id, 'owner') then redis.call('ZREM', index_of_upload(id), id) end
  refund(id)
  redis.call('UNLINK', key(id), key(id, 'chunks'), key(id, 'jobs'))
  redis.call('ZREM', EXPIRY, id)
end

-- An upload that was posted by itself stays until it expires, and any while a job refers to it.
local function erase_if_unused(id)
  if not field(id, 'expires_at') and redis.call('SCARD', key(id, 'jobs')) == 0 then
    erase_upload(id)
  end
end

local function uploads_of(job) return {field(job, 'dataset'), field(job, 'model') or nil} end
