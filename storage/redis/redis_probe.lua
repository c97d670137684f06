-- Returns Redis's time, and the time when a node first found it without this key, in microseconds.
-- If the second changes, Redis has lost its data. It also returns the latest era that any node has
-- given as ARGV[1], so that a node need not meet a counter to learn of it.

local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local stored = redis.call('HMGET', KEYS[1], 'since', 'era')
local since, era = tonumber(stored[1]), tonumber(stored[2]) or 0
if not since then
    since = now
    redis.call('HSET', KEYS[1], 'since', string.format('%.0f', since))
end
if tonumber(ARGV[1]) > era then
    era = tonumber(ARGV[1])
    redis.call('HSET', KEYS[1], 'era', ARGV[1])
end
return {now, since, era}
