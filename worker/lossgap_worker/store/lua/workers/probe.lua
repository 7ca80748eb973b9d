-- A write that takes memory, so that it fails whenever a job's would.
redis.call('SET', key('probe'), 1)
redis.call('DEL', key('probe'))
redis.call('PUBLISH', key('ended'), '')
return live_slots()
