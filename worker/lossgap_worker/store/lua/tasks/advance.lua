-- Ends one stage for each line of output. Stage -1, of a job taken over from another build, has none.
local id, stage = given.job, number(given.job, 'stage')
if not is_wanted() or stage ~= given.stage then return end
if stage < 0 then
  close_task(id, given.task)
  return open_stage(id, 0, given.forecast)
end
book_task_done()
for output in text:gmatch('[^\n]+') do
  store_work(id, 'outputs', stage, output)
  stage = stage + 1
end
return open_stage(id, stage, given.forecast)
