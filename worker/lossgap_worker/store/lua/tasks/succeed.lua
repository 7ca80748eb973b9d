if not is_wanted() then return end
book_task_done()
redis.call('HSET', key(given.job), 'result', text, 'reruns', given.replicates,
  'total', field(given.job, 'done'))
charge(given.job, #text + #given.replicates)
finish(given.job, 'succeeded')
