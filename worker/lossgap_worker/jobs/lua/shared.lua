-- The files of this folder run as one script, so each action is atomic.
-- ARGV holds the action's name, its arguments as JSON, and one long text.

local given, text = cjson.decode(ARGV[2]), ARGV[3]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local act = {}

local function key(...) return 'lossgap:' .. table.concat({...}, ':') end

local DUE = key('due')            -- job:unit, by when to look into it
local LEASES = key('leases')      -- job:unit -> the token of whoever runs it
local SLOTS = key('slots')        -- worker:slot, by when it counts as dead; also one per build
local PROMOTED = key('promoted')  -- the job:unit that was sent to the front of the queue
local EXPIRY = key('expiry')      -- jobs and datasets, by when they expire
local WEBHOOKS = key('webhooks')  -- jobs, by when to call their webhook
local TOTALS = key('totals')      -- stored bytes, and counters for the metrics

local function field(id, name) return redis.call('HGET', key(id), name) end

local function number(id, name) return tonumber(field(id, name)) or 0 end

local function is_owned(id) return field(id, 'owner') == given.owner end

local function count(name, amount) redis.call('HINCRBY', TOTALS, name, amount or 1) end

local function charge(id, bytes)
  redis.call('HINCRBY', key(id), 'bytes', bytes)
  count('stored_bytes', bytes)
end

local function has_room(bytes)
  return (tonumber(redis.call('HGET', TOTALS, 'stored_bytes')) or 0) + bytes
    <= given.max_stored_bytes
end

local function refund(id)
  local bytes = field(id, 'bytes')
  if bytes and bytes ~= '0' then count('stored_bytes', '-' .. bytes) end
end

local function live_slots(build)
  return redis.call('ZCOUNT', build and key('slots', build) or SLOTS, now, '+inf')
end
