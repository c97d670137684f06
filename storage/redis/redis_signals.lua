-- Adds a node's new readings to the stream that all nodes share, and returns the time in
-- milliseconds and the entries after the node's cursor.
--
-- ARGV: the cursor, the most entries to return, then name, source, value and age of each reading.

local KEPT_ENTRIES = 20000
local KEPT_MS = 86400000

local key, cursor = KEYS[1], ARGV[1]
for i = 3, #ARGV, 4 do
    redis.call('XADD', key, 'MAXLEN', '~', KEPT_ENTRIES, '*', 'name', ARGV[i],
               'source', ARGV[i + 1], 'value', ARGV[i + 2], 'age_ms', ARGV[i + 3])
end
if #ARGV > 2 then
    redis.call('PEXPIRE', key, KEPT_MS)
end

-- After a flush or a failover the stream may have lost the entry that the cursor names, and a clock
-- that is behind would put new ones before it.
if #redis.call('XRANGE', key, cursor, cursor) == 0 then
    cursor = '0-0'
end
local ms, sequence = string.match(cursor, '(%d+)-(%d+)')
local entries = redis.call('XRANGE', key, ms .. '-' .. (sequence + 1), '+', 'COUNT', ARGV[2])
local time = redis.call('TIME')
return {time[1] * 1000 + math.floor(time[2] / 1000), entries}
