return find_series(given.owner, given.name)
