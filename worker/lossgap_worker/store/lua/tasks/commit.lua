local id = given.job
if not is_wanted() or given.task == number(id, 'last') then return end
book_task_done()
if number(id, 'seconds') > given.max_job_seconds then
  return fail(id, 'time_limit', 'The job used more than max_job_seconds ('
    .. given.max_job_seconds .. ') of worker time. Score fewer features, or use a faster learner.')
end
redis.call('HINCRBYFLOAT', key(id), 'timed', given.seconds)
redis.call('HINCRBYFLOAT', key(id), 'expected', given.expected)
redis.call('HSET', key(id), 'left', number(id, 'left') - given.expected)
note_time_left(id)
store_work(id, 'parts', given.task, text)
return release(id)
