-- Its jobs stay. Its table goes, unless something else refers to it.
local series = find_series(given.owner, given.name)
if not series then return end
allow_when_full()
local dataset = field(series, 'dataset')
redis.call('ZREM', index_of_series(given.owner), series)
redis.call('UNLINK', key(series), key(series, 'jobs'))
release_upload(dataset, series)
count('erasures')
