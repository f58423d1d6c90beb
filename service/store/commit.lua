-- One commit. Redis does not roll back, so everything that can refuse it comes before its first write.
--
-- KEYS[3]  the steps of a large commit, which were sent ahead (see finish.lua)
-- KEYS[n]  the key of step n - 3
-- ARGV     token, sequence, position, outbox, memo, whether the steps were sent ahead, and then each step's command.
--          Unless they were sent ahead, its names, values and sizes follow each command.

local held = redis.call('HMGET', KEYS[1], 'token', 'sequence')
local large = ARGV[6] ~= '0'
if held[1] == ARGV[1] and held[2] == ARGV[2] then return 1 end
if held[1] ~= ARGV[1] or tonumber(held[2]) ~= tonumber(ARGV[2]) - 1 then return 0 end
if large and redis.call('HLEN', KEYS[3]) ~= #KEYS - 3 then
  return redis.error_reply('TRYAGAIN a part of the commit was lost')
end
if redis.call('HEXISTS', KEYS[1], 'ahead') == 1 then return 0 end -- The store went back into the last commit.

for step = 4, #KEYS do
  local command = ARGV[7 + (step - 4) * (large and 1 or 4)]
  local wanted, found = types[command], redis.call('TYPE', KEYS[step]).ok
  if wanted and found ~= wanted and found ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. KEYS[step] .. ' is a ' .. found .. ', not a ' .. wanted)
  end
end

if large then
  redis.call('PERSIST', KEYS[3])
  redis.call('HSET', KEYS[1], 'ahead', KEYS[3], 'ahead_next', 0, 'ahead_position', ARGV[3])
else
  for step = 4, #KEYS do
    local at = 7 + (step - 4) * 4
    run(ARGV[at], KEYS[step], unpack(ARGV, at + 1, at + 3))
  end
  redis.call('HSET', KEYS[1], 'position', ARGV[3])
end
redis.call('HSET', KEYS[1], 'sequence', ARGV[2], 'outbox', ARGV[4], 'memo', ARGV[5])
return 1
