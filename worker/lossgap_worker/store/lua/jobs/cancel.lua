if is_owned(given.id) then finish(given.id, 'canceled') end
