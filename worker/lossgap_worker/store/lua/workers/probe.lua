-- A write that takes memory, so that it fails whenever a job's would.
redis.call('SET', key('probe'), 1)
redis.call('DEL', key('probe'))
redis.call('PUBLISH', key('ended'), '')
replicas_to_await()  -- which notes those that come and go
return live_slots()
