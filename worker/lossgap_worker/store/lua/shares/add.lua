-- Tells why the link cannot be added, if it cannot. Links that have expired go.
local id = given.id
if not is_owned(id) then return 'job' end
local live, others = {[given.digest] = given.expires_at}, 0
for digest, expires_at in pairs(cjson.decode(field(id, 'shares') or '{}')) do
  if digest ~= given.digest and tonumber(expires_at) > now then
    live[digest], others = expires_at, others + 1
  end
end
if others >= given.most then return 'limit' end
redis.call('HSET', key(id), 'shares', cjson.encode(live))
