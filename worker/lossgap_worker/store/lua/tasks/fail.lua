if is_wanted() then fail(given.job, given.code, given.detail) end
