-- One node's order at one bucket's counter. quota/engine/lease.h describes the fields of an order.
--
-- The counter is a hash. Its balance is `tokens` plus `fraction` / period, where times are in
-- microseconds. Lua's numbers are exact up to 2^53, and no step here leaves that range unless its
-- result is then clamped. A missing counter is a full one.

local MAX = 9007199254740991
-- Twice as long as a node repeats an order.
local MEMORY_US = 60e6
-- A rate that no node has confirmed for this long gives way even to an older one, as it must after
-- a backup of the quotas is restored.
local UNCONFIRMED_US = 2e6

local key, node = KEYS[1], 'node:' .. ARGV[1]
local order = {}
for i, name in ipairs({'now', 'serial', 'amount', 'burst', 'period', 'fixed', 'edited', 'renewed',
                       'pay', 'window', 'room', 'least', 'firm', 'most', 'queue_ms'}) do
    order[name] = tonumber(ARGV[i + 1])
end
local period = order.period

local function divide(dividend, divisor)
    local rest = math.fmod(dividend, divisor)
    return (dividend - rest) / divisor, rest
end

local function window_at(time)
    return (divide(time, period))
end

-- a * b / period, for a and b below a period (37 bits), by long multiplication in base 2^15.
local function multiply_divide(a, b)
    local quotient, rest = 0, 0
    for shift = 30, 0, -15 do
        local digit = math.fmod(math.floor(a / 2 ^ shift), 2 ^ 15)
        local carried
        carried, rest = divide(rest * 2 ^ 15 + digit * b, period)
        quotient = quotient * 2 ^ 15 + carried
    end
    return quotient, rest
end

-- `uncut` is the bucket as it would be under the higher limit that a cut took away, for as long as
-- that is not full. A later raise counts what it has used. quota/ledger/use.h has an example.
local bucket, uncut = {}, nil

-- The balance at a later time, if it were not capped at the burst.
local function balance_at(of, time)
    local periods, part = divide(time - bucket.at, period)
    if of.fixed == 1 then
        periods, part = window_at(time) - window_at(bucket.at), 0
    end
    local whole_rate, rate_rest = divide(of.amount, period)
    local gained, fraction = multiply_divide(part, rate_rest)
    local carried
    carried, fraction = divide(fraction + of.fraction, period)
    -- In halves, since the way from the deepest debt to the largest burst is 2^54.
    local half = math.floor(periods / 2)
    local tokens = of.tokens + half * of.amount + half * of.amount
    tokens = tokens + (periods - 2 * half) * of.amount + part * whole_rate + gained + carried
    return math.min(tokens, MAX), fraction
end

local function set_balance(of, tokens, fraction)
    if tokens >= of.burst then
        tokens, fraction = of.burst, 0
    elseif tokens < -MAX then
        tokens, fraction = -MAX, 0
    end
    of.tokens, of.fraction = tokens, fraction
    if of == uncut and tokens == of.burst then
        uncut = nil
    end
end

local function spend(tokens)
    if uncut then
        local taken = tokens > 0 and math.min(tokens, bucket.tokens + MAX) or tokens
        set_balance(uncut, uncut.tokens - taken, uncut.fraction)
    end
    set_balance(bucket, bucket.tokens - tokens, bucket.fraction)
end

local function refill(time)
    if uncut then
        set_balance(uncut, balance_at(uncut, time))
    end
    set_balance(bucket, balance_at(bucket, time))
    bucket.at = time
end

local function is_less(tokens, fraction, other_tokens, other_fraction)
    return tokens < other_tokens or (tokens == other_tokens and fraction < other_fraction)
end

-- What was used stays used, but the edit creates no debt. Only news can add to the balance, or
-- nodes that disagree would mint tokens by taking turns.
local function take_rate(is_news)
    local tokens, fraction = bucket.tokens, bucket.fraction
    local total = {tokens = tokens, fraction = fraction, amount = bucket.amount,
                   burst = bucket.burst, fixed = bucket.fixed}
    if uncut and is_less(uncut.tokens + (bucket.burst - uncut.burst), uncut.fraction, tokens,
                         fraction) then
        total = uncut
    end
    if is_news then
        local moved = total.tokens + (order.burst - total.burst)
        local least, least_fraction = math.min(tokens, 0), tokens < 0 and fraction or 0
        uncut = nil
        tokens, fraction = moved, total.fraction
        if is_less(moved, fraction, least, least_fraction) then
            tokens, fraction, uncut = least, least_fraction, total
            if order.amount > uncut.amount then
                uncut.amount, uncut.fixed = order.amount, order.fixed
            end
        end
    end
    bucket.amount, bucket.burst, bucket.fixed = order.amount, order.burst, order.fixed
    set_balance(bucket, tokens, fraction)
end

local function follow_edit(now)
    if order.amount == bucket.amount and order.burst == bucket.burst and
        order.fixed == bucket.fixed then
        bucket.confirmed = now
    elseif order.edited > bucket.edited then
        refill(math.max(bucket.at, math.min(order.edited, now)))
        take_rate(true)
        bucket.edited, bucket.confirmed = order.edited, now
    elseif order.edited == bucket.edited or now - bucket.confirmed >= UNCONFIRMED_US then
        refill(now)
        take_rate(false)
    end
end

local function take_payment(now)
    if order.pay > 0 or bucket.fixed == 0 or order.window == window_at(now) then
        spend(order.pay)
    end
end

local function grant(now)
    local granted = math.max(math.min(order.most, bucket.tokens), 0)
    if order.firm > granted then
        local reach = balance_at(bucket, math.min(now + order.queue_ms * 1000, MAX))
        if order.least > 0 and reach < order.room then
            return 0
        end
        granted = math.max(granted, order.least, math.min(order.firm, reach))
    end
    spend(granted)
    return granted
end

local function read_record(text)
    local serial, granted, at = string.match(text, '(%d+) (%d+) (%d+)')
    return tonumber(serial), tonumber(granted), tonumber(at)
end

-- Each start of a node adds a field, which a counter in constant use would keep for ever.
local function forget_old_nodes(now)
    local fields = redis.call('HGETALL', key)
    for i = 1, #fields, 2 do
        if string.sub(fields[i], 1, 5) == 'node:' and
            now - select(3, read_record(fields[i + 1])) > MEMORY_US then
            redis.call('HDEL', key, fields[i])
        end
    end
end

local names = {'tokens', 'fraction', 'at', 'amount', 'burst', 'fixed', 'edited', 'renewed',
               'confirmed'}
local stored = redis.call('HMGET', key, node, 'uncut', unpack(names))
for i, name in ipairs(names) do
    bucket[name] = tonumber(stored[i + 2])
end
local UNCUT_FIELDS = {'tokens', 'fraction', 'amount', 'burst', 'fixed'}
for number in string.gmatch(stored[2] or '', '%S+') do
    uncut = uncut or {count = 0}
    uncut.count = uncut.count + 1
    uncut[UNCUT_FIELDS[uncut.count]] = tonumber(number)
end

local now = order.now
if now < 0 then
    local time = redis.call('TIME')
    now = time[1] * 1e6 + time[2]
end
now = math.max(now, bucket.at or 0)

if not bucket.at or order.renewed > bucket.renewed then
    uncut = nil
    bucket = {tokens = order.burst, fraction = 0, at = now, amount = order.amount,
              burst = order.burst, fixed = order.fixed, edited = order.edited,
              renewed = order.renewed, confirmed = now}
end
follow_edit(now)
refill(now)

local serial, granted, granted_at = 0, 0, 0
if stored[1] then
    serial, granted, granted_at = read_record(stored[1])
elseif stored[3] then
    forget_old_nodes(now)
end
local is_new = order.serial > serial
if is_new then
    take_payment(now)
end
-- The reply has the balance without the grant, since debt may saturate with it.
local tokens, fraction = bucket.tokens, bucket.fraction
if is_new then
    serial, granted, granted_at = order.serial, grant(now), now
end

local fields = {node, string.format('%.0f %.0f %.0f', serial, granted, granted_at), 'uncut', ''}
for _, name in ipairs(uncut and UNCUT_FIELDS or {}) do
    fields[4] = fields[4] .. string.format(' %.0f', uncut[name])
end
for _, name in ipairs(names) do
    fields[#fields + 1] = name
    fields[#fields + 1] = string.format('%.0f', bucket[name])
end
redis.call('HSET', key, unpack(fields))

-- By then it is full. A clock that is given, for tests, may stand still.
local function periods_to_fill(of)
    return of and (of.burst - of.tokens) / math.max(of.amount, 1) + of.fixed or 0
end
local periods = math.max(periods_to_fill(bucket), periods_to_fill(uncut))
local life_ms = (periods * period + MEMORY_US) / 1000 + (order.now < 0 and 0 or 86400e3)
redis.call('PEXPIRE', key, string.format('%.0f', math.min(life_ms, MAX)))

if order.serial < serial or (bucket.fixed == 1 and window_at(granted_at) ~= window_at(now)) then
    granted = 0
end
return {granted, is_new and tokens or math.min(tokens + granted, MAX), fraction, now}
