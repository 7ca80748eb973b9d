if is_owned(given.id) then erase_job(given.id) end
