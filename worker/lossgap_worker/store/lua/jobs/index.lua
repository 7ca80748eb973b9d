allow_when_full()
if field(given.id, 'status') then list_by_target(given.id) end
