-- A failover may promote any replica, so a promised write must reach them all.

local REPLICAS = key('replicas')  -- how many this master has had, and since when some are missing
local MISSED_FOR = 30000          -- ms; a failover has demoted the old master well within this

-- One that has just left still counts. It may have been promoted, and then this master takes
-- writes for some seconds more that will all be lost.
local function replicas_to_await()
  local info = given.wait_for_replicas and redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' then return 0 end
  local master, online = info:match('master_replid:(%x+)'), select(2, info:gsub('state=online', ''))
  local noted = redis.call('HMGET', REPLICAS, 'master', 'count', 'missed_since')
  local expected, since = noted[1] == master and tonumber(noted[2]) or 0, tonumber(noted[3])
  if online < expected and now < (since or now) + MISSED_FOR then
    allow_when_full()
    redis.call('HSETNX', REPLICAS, 'missed_since', now)
  elseif online ~= expected or since then
    redis.call('DEL', REPLICAS)
    if online > 0 then redis.call('HSET', REPLICAS, 'master', master, 'count', online) end
    expected = online
  end
  return math.max(expected, tonumber(info:match('connected_slaves:(%d+)')) or 0)
end

-- WAIT covers the stream up to its own connection's last write. The action may have made none, if
-- it only found what an earlier call wrote.
local function prepare_wait()
  local replicas = replicas_to_await()
  if replicas > 0 then
    allow_when_full()
    count('replica_waits')
  end
  return replicas
end
