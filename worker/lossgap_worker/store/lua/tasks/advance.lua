-- Ends a stage with its output. Stage -1, of a job taken over from another build, has none.
local id, stage = given.job, number(given.job, 'stage')
if not is_wanted() or stage ~= given.stage then return end
if stage < 0 then
  close_task(id, given.task)
else
  book_task_done()
  store_work(id, 'outputs', stage, text)
end
return open_stage(id, stage + 1, given.forecast)
