erase_if_unused(given.id)
