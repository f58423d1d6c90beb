-- Takes the next steps of a large commit, and returns 1 once there are none.
--
-- In one script, such a commit would block Redis until its peers took it for dead. So its steps are sent ahead into a
-- hash, as numbered MessagePack arrays of the arguments of `run`. commit.lua only decides that they count.
-- Whoever needs the partition next finishes them first, and the position moves with the last.

local ahead, number, position = unpack(redis.call('HMGET', KEYS[1], 'ahead', 'ahead_next', 'ahead_position'))
if not ahead then return 1 end
for _ = 1, 10 do
  local packed = redis.call('HGET', ahead, number)
  if not packed then
    redis.call('HDEL', KEYS[1], 'ahead', 'ahead_next', 'ahead_position')
    redis.call('HSET', KEYS[1], 'position', position)
    return 1
  end
  run(unpack(cmsgpack.unpack(packed)))
  redis.call('HDEL', ahead, number)
  number = redis.call('HINCRBY', KEYS[1], 'ahead_next', 1)
end
return 0
