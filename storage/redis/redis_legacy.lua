-- Reads a counter that quotad 0.1 left, as redis_lease.lua takes it; or '' if there is none. It
-- changes nothing, since nodes of that release may still be using it.

local fields = redis.call('HMGET', KEYS[1], 'tokens', 'fraction', 'amount', 'burst', 'fixed', 'at')
for _, field in ipairs(fields) do
    if not tonumber(field) then
        return ''
    end
end
return table.concat(fields, ' ')
