-- The shared files stand before each action, and together they run as one atomic script.
-- ARGV holds the action's arguments as JSON, and one text that is too long to wrap in it.

local given, text = cjson.decode(ARGV[1]), ARGV[2]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...) return 'lossgap:' .. table.concat({...}, ':') end

local DUE = key('due')            -- job:task, by when to look into it
local LEASES = key('leases')      -- job:task -> the token of whoever runs it
local SLOTS = key('slots')        -- worker:slot, by when it counts as dead; also one per build
local PROMOTED = key('promoted')  -- the job:task that was sent to the front of the queue
local EXPIRY = key('expiry')      -- jobs and uploads, by when their time of retention ends
local UNKEPT = key('unkept')      -- uploads that nobody asked to keep, by when to look into them
local WEBHOOKS = key('webhooks')  -- jobs, by when to call their webhook
local TRASH = key('trash')        -- folders whose records have gone, by when to erase them
local TOTALS = key('totals')      -- stored bytes, and counters for the metrics

local function field(id, name) return redis.call('HGET', key(id), name) end

local function number(id, name) return tonumber(field(id, name)) or 0 end

local function is_owned(id) return field(id, 'owner') == given.owner end

local function count(name, amount) redis.call('HINCRBY', TOTALS, name, amount or 1) end

local function charge(id, bytes)
  redis.call('HINCRBY', key(id), 'bytes', bytes)
  count('stored_bytes', bytes)
end

-- Partial work is also noted apart, under the name of its key, to be refunded when that goes.
local function store_work(id, kind, at, work)
  redis.call('HSET', key(id, kind), at, work)
  redis.call('HINCRBY', key(id), kind .. '_bytes', #work)
  charge(id, #work)
end

local function drop_work(id, kind)
  local bytes = number(id, kind .. '_bytes')
  redis.call('UNLINK', key(id, kind))
  redis.call('HDEL', key(id), kind .. '_bytes')
  if bytes > 0 then charge(id, string.format('%.0f', -bytes)) end
end

-- A full Redis refuses a script at its first write, unless that is one that frees memory. Signs of
-- life and erasures must pass, and they add next to nothing.
local function allow_when_full() redis.call('DEL', key('nothing')) end

local function has_room(bytes)
  return (tonumber(redis.call('HGET', TOTALS, 'stored_bytes')) or 0) + bytes
    <= given.max_stored_bytes
end

local function refund(id)
  local bytes = field(id, 'bytes')
  if bytes and bytes ~= '0' then count('stored_bytes', '-' .. bytes) end
end

local function start_retention(id)
  redis.call('HSET', key(id), 'expires_at', now + given.retention)
  redis.call('ZADD', EXPIRY, now + given.retention, id)
end

local function live_slots(build)
  return redis.call('ZCOUNT', build and key('slots', build) or SLOTS, now, '+inf')
end

local function due_by_now(set, most)
  return redis.call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, most)
end

-- Microseconds order the records without telling one caller how many the others have.
local function next_position()
  local last = tonumber(redis.call('HGET', TOTALS, 'position')) or 0
  local position = string.format('%.0f', math.max(clock[1] * 1000000 + clock[2], last + 1))
  redis.call('HSET', TOTALS, 'position', position)
  return position
end
