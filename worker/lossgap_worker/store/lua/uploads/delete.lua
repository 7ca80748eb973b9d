-- Returns what uses the upload and so stands in the way, if anything does.
if is_owned(given.id) then return user_of(given.id) or erase_upload(given.id) end
