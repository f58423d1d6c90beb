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

local function keep_for_readers(command, key, names)
  for reader, start in pairs(readers) do
    if key:sub(1, #start) == start then
      if command == 'UNLINK' then
        if redis.call('EXISTS', key) == 1 then dismiss(reader) end
      elseif types[command] ~= 'set' then
        local kept, read = reader .. ':' .. key, types[command] == 'hash' and 'HGET' or 'ZSCORE'
        redis.call('SADD', reader .. ':keys', kept)
        for _, name in ipairs(names) do
          local old = redis.call(read, key, name)
          redis.call('HSETNX', kept, name, old and '+' .. old or '-')
        end
      end
    end
  end
end

-- Runs one step, as redis_steps.py packs it.
local arguments, sub = {}, string.sub
local function run(command, key, packed_names, values, packed_sizes)
  local names = cmsgpack.unpack(packed_names)
  keep_for_readers(command, key, names)
  if command == 'HSET' then
    local sizes, done = cmsgpack.unpack(packed_sizes), 0
    for row = 1, #names do
      arguments[2 * row - 1], arguments[2 * row] = names[row], sub(values, done + 1, done + sizes[row])
      done = done + sizes[row]
    end
  elseif command == 'ZADD' then
    local next_score = string.gmatch(values, '[^,]+')
    for row = 1, #names do arguments[2 * row - 1], arguments[2 * row] = next_score(), names[row] end
  else
    return redis.call(command, key, unpack(names))
  end
  redis.call(command, key, unpack(arguments, 1, 2 * #names))
end
