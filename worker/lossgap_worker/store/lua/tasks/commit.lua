local id = given.job
if not is_wanted() or given.task == number(id, 'last') then return end
book_task_done()
if number(id, 'seconds') > given.max_job_seconds then
  return fail(id, 'time_limit', 'The job used more than max_job_seconds ('
    .. given.max_job_seconds .. ') of worker time. Score fewer features, or use a faster learner.')
end
store_work(id, 'parts', given.task, text)
return release(id)
