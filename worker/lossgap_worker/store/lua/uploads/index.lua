allow_when_full()
if field(given.id, 'owner') then list_upload(given.id) end
