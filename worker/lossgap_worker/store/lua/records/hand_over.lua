-- Passes some of an owner's records to a team, and tells whether there were any.
local MOST, has_moved = 100, false

local function some_of(index)
  local ids = redis.call('ZRANGE', key('index', given.owner, index), 0, MOST - 1)
  if #ids > 0 then
    allow_when_full()
    has_moved = true
  end
  return ids
end

-- If two members used the same Idempotency-Key, it goes on naming the job that came over first.
local function move_idempotency_key(id)
  local old = field(id, 'idempotency')
  if not old then return end
  local new = key('idempotency', given.team, old:match('[^:]+$'))
  redis.call('DEL', old)
  redis.call('HDEL', key(id), 'idempotency')
  if redis.call('SET', new, id, 'NX') then redis.call('HSET', key(id), 'idempotency', new) end
end

for _, id in ipairs(some_of('all')) do
  unlist_job(id)
  redis.call('HSET', key(id), 'owner', given.team)
  list_job(id, field(id, 'status'))
  move_idempotency_key(id)
end

for _, kind in ipairs({'ds', 'model'}) do
  for _, id in ipairs(some_of(kind)) do
    local position = redis.call('ZSCORE', index_of_upload(id), id)
    redis.call('ZREM', index_of_upload(id), id)
    redis.call('HSET', key(id), 'owner', given.team)
    redis.call('ZADD', index_of_upload(id), position, id)
  end
end

-- If two members used the same name, the series that comes over later gets a mark after it.
for _, id in ipairs(some_of('series')) do
  local name = field(id, 'name')
  while find_series(given.team, name) do name = name .. '+' end
  redis.call('HSET', key(id), 'owner', given.team, 'name', name)
  local position = redis.call('ZSCORE', index_of_series(given.owner), id)
  redis.call('ZREM', index_of_series(given.owner), id)
  redis.call('ZADD', index_of_series(given.team), position, id)
end
return has_moved
