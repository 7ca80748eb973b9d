-- A series is a name for some jobs, and holds on to the table that they are compared with.
local MOST_SERIES = 1000  -- of one owner, since a name is found by looking at them all

local function index_of_series(owner) return key('index', owner, 'series') end

local function find_series(owner, name)
  for _, id in ipairs(redis.call('ZRANGE', index_of_series(owner), 0, -1)) do
    if field(id, 'name') == name then return id end
  end
end

local function set_baseline(series, job)
  local old, new = field(series, 'dataset'), field(job, 'dataset')
  redis.call('HSET', key(series), 'baseline', job, 'dataset', new)
  redis.call('SADD', key(new, 'jobs'), series)
  if old and old ~= new then release_upload(old, series) end
end

-- Why the job that is being accepted cannot join its series, if it cannot.
local function series_refusal()
  if given.series == '' then return nil end
  local series = find_series(given.owner, given.series)
  if not series then
    return redis.call('ZCARD', index_of_series(given.owner)) >= MOST_SERIES and 'series_limit'
  end
  -- It was checked as the first job, but another came before it.
  return given.baseline == '' and given.dataset ~= field(series, 'dataset') and 'series_begun'
end

local function join_series(job, name)
  local owner, position = field(job, 'owner'), field(job, 'position')
  local series = find_series(owner, name)
  if not series then
    series = 'series:' .. position
    redis.call('HSET', key(series), 'format', given.format, 'owner', owner, 'name', name)
    redis.call('ZADD', index_of_series(owner), position, series)
    set_baseline(series, job)
  end
  redis.call('HSET', key(job), 'series', series)
  redis.call('ZADD', key(series, 'jobs'), position, job)
end
