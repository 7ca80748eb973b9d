-- Returns what is lacking, if anything is.
local series = find_series(given.owner, given.name)
if not series then return 'series' end
if not is_owned(given.job) then return 'job' end
if not is_owned(field(given.job, 'dataset')) then return 'dataset' end
set_baseline(series, given.job)
