-- One commit. Redis does not roll back, so everything that can refuse it comes before its first write.
--
-- KEYS[3]  the steps of a large commit, which were sent ahead (see finish.lua)
-- KEYS[n]  the key of step n - 3
-- ARGV     token, sequence, position, outbox, memo, the number of steps sent ahead, and then for each step:
--          command, count, and that many arguments

local held = redis.call('HMGET', KEYS[1], 'token', 'sequence')
local large = ARGV[6] ~= '0'
if held[1] == ARGV[1] and held[2] == ARGV[2] then return 1 end
if held[1] ~= ARGV[1] or tonumber(held[2]) ~= tonumber(ARGV[2]) - 1 then return 0 end
if large and redis.call('HLEN', KEYS[3]) ~= tonumber(ARGV[6]) then
  return redis.error_reply('TRYAGAIN a part of the commit was lost')
end
if redis.call('HEXISTS', KEYS[1], 'ahead') == 1 then return 0 end -- The store went back into the last commit.

local at = 7
for step = 4, #KEYS do
  local wanted, found = types[ARGV[at]], redis.call('TYPE', KEYS[step]).ok
  if wanted and found ~= wanted and found ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. KEYS[step] .. ' is a ' .. found .. ', not a ' .. wanted)
  end
  at = at + 2 + tonumber(ARGV[at + 1])
end

if large then
  redis.call('PERSIST', KEYS[3])
  redis.call('HSET', KEYS[1], 'ahead', KEYS[3], 'ahead_next', 0, 'ahead_position', ARGV[3])
else
  at = 7
  for step = 4, #KEYS do
    local last = at + 1 + tonumber(ARGV[at + 1])
    run(ARGV[at], KEYS[step], ARGV, at + 2, last)
    at = last + 1
  end
  redis.call('HSET', KEYS[1], 'position', ARGV[3])
end
redis.call('HSET', KEYS[1], 'sequence', ARGV[2], 'outbox', ARGV[4], 'memo', ARGV[5])
return 1
