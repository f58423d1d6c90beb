#!lua
-- One commit. Redis does not roll back, so everything that can refuse it comes before the first write.
-- The first line makes Redis refuse the script whole when its memory is full.
--
-- KEYS[1]  the partition's hash: token, sequence, position, outbox, memo
-- KEYS[2]  the readers of the partition's frozen state (see redis_frozen.py)
-- KEYS[3]  arguments that were too large for one command, and were sent ahead as numbered MessagePack arrays
-- KEYS[n]  the key of step n - 3
-- ARGV     token, sequence, position, outbox, memo, the number of arrays sent ahead, and then for each step:
--          command, count, and that many arguments. A negative count takes that many of the arrays instead.

local held = redis.call('HMGET', KEYS[1], 'token', 'sequence')
local repeated = held[1] == ARGV[1] and held[2] == ARGV[2]
if repeated or held[1] ~= ARGV[1] or tonumber(held[2]) ~= tonumber(ARGV[2]) - 1 then
  if ARGV[6] ~= '0' then redis.call('UNLINK', KEYS[3]) end
  return repeated and 1 or 0
end
if ARGV[6] ~= '0' and redis.call('HLEN', KEYS[3]) ~= tonumber(ARGV[6]) then
  return redis.error_reply('TRYAGAIN a part of the commit was lost')
end

local types = {HSET = 'hash', HDEL = 'hash', ZADD = 'zset', ZREM = 'zset', SADD = 'set', SREM = 'set'}
local at = 7
for step = 4, #KEYS do
  local wanted, found = types[ARGV[at]], redis.call('TYPE', KEYS[step]).ok
  if wanted and found ~= wanted and found ~= 'none' then
    return redis.error_reply('WRONGTYPE ' .. KEYS[step] .. ' is a ' .. found .. ', not a ' .. wanted)
  end
  at = at + 2 + math.max(0, tonumber(ARGV[at + 1]))
end

-- A reader is a key that holds the start of the keys that it reads, and that expires if the reader dies.
local readers = {}
local function dismiss(reader)
  for _, key in ipairs(redis.call('SMEMBERS', reader .. ':keys')) do redis.call('UNLINK', key) end
  redis.call('UNLINK', reader, reader .. ':keys')
  redis.call('SREM', KEYS[2], reader)
  readers[reader] = nil
end
for _, reader in ipairs(redis.call('SMEMBERS', KEYS[2])) do
  readers[reader] = redis.call('GET', reader)
  if not readers[reader] then dismiss(reader) end
end

-- Where a command's fields or members stand among its arguments: the first one, and the distance to the next.
local fields = {HSET = {0, 2}, HDEL = {0, 1}, ZADD = {1, 2}, ZREM = {0, 1}}
local function keep_for_readers(command, key, values, first, last)
  for reader, start in pairs(readers) do
    if key:sub(1, #start) == start then
      if command == 'UNLINK' then
        if redis.call('EXISTS', key) == 1 then dismiss(reader) end
      elseif fields[command] then
        local kept, read = reader .. ':' .. key, types[command] == 'hash' and 'HGET' or 'ZSCORE'
        redis.call('SADD', reader .. ':keys', kept)
        for place = first + fields[command][1], last, fields[command][2] do
          local old = redis.call(read, key, values[place])
          redis.call('HSETNX', kept, values[place], old and '+' .. old or '-')
        end
      end
    end
  end
end

local chunk = 4000 -- even, so that pairs stay together; unpack fails at 8,000
local function run(command, key, values, first, last)
  keep_for_readers(command, key, values, first, last)
  if command == 'UNLINK' then redis.call(command, key) end
  for from = first, last, chunk do
    redis.call(command, key, unpack(values, from, math.min(from + chunk - 1, last)))
  end
end

local ahead = 0
at = 7
for step = 4, #KEYS do
  local command, count = ARGV[at], tonumber(ARGV[at + 1])
  if count >= 0 then run(command, KEYS[step], ARGV, at + 2, at + 1 + count) end
  for _ = 1, -count do
    local values = cmsgpack.unpack(redis.call('HGET', KEYS[3], ahead))
    redis.call('HDEL', KEYS[3], ahead)
    run(command, KEYS[step], values, 1, #values)
    ahead = ahead + 1
  end
  at = at + 2 + math.max(0, count)
end
redis.call('HSET', KEYS[1], 'sequence', ARGV[2], 'position', ARGV[3], 'outbox', ARGV[4], 'memo', ARGV[5])
return 1
