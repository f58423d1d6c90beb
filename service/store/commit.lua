#!lua
-- One commit. Redis does not roll back, so everything that can refuse it comes before the first write.
-- The first line makes Redis refuse the script whole when its memory is full.
--
-- KEYS[1]  the partition's hash: token, sequence, position, outbox
-- KEYS[n]  the key of step n - 1
-- ARGV     token, sequence, position, outbox, then for each step: command, count, and that many arguments

local held = redis.call('HMGET', KEYS[1], 'token', 'sequence')
if held[1] ~= ARGV[1] then return 0 end
if held[2] == ARGV[2] then return 1 end
if tonumber(held[2]) ~= tonumber(ARGV[2]) - 1 then return 0 end

local types = {HSET = 'hash', HDEL = 'hash', ZADD = 'zset', ZREM = 'zset', SADD = 'set', SREM = 'set'}
local at = 5
for step = 2, #KEYS do
  local wanted, found = types[ARGV[at]], redis.call('TYPE', KEYS[step]).ok
  if wanted and found ~= wanted and found ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. KEYS[step] .. ' is a ' .. found .. ', not a ' .. wanted)
  end
  at = at + 2 + tonumber(ARGV[at + 1])
end

local chunk = 4000 -- even, so that pairs stay together; unpack fails at 8,000
at = 5
for step = 2, #KEYS do
  local command, last = ARGV[at], at + 1 + tonumber(ARGV[at + 1])
  if command == 'UNLINK' then redis.call(command, KEYS[step]) end
  for first = at + 2, last, chunk do
    redis.call(command, KEYS[step], unpack(ARGV, first, math.min(first + chunk - 1, last)))
  end
  at = last + 1
end
redis.call('HSET', KEYS[1], 'sequence', ARGV[2], 'position', ARGV[3], 'outbox', ARGV[4])
return 1
