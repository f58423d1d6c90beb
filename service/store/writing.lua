#!lua
-- The start of commit.lua and finish.lua. The first line makes Redis refuse a script whole when its memory is full.
--
-- KEYS[1]  the partition's hash: token, sequence, position, outbox, memo
-- KEYS[2]  the readers of the partition's frozen state (see redis_frozen.py)

local types = {HSET = 'hash', HDEL = 'hash', ZADD = 'zset', ZREM = 'zset', SADD = 'set', SREM = 'set'}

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
