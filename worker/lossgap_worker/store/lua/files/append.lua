local id = given.folder:match('^[^-]+')
if field(id, 'files_bytes') and folder_of(id) == given.folder then
  redis.call('HSET', key(id, 'files'), given.chunk, text)
end
