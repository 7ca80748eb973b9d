if not is_wanted() then return end
book_task_done()
-- The field of the comparers keeps its name from format 1.
redis.call('HSET', key(given.job), 'result', text, 'reruns', given.comparers,
  'total', field(given.job, 'done'))
charge(given.job, #text + #given.comparers)
finish(given.job, 'succeeded')
