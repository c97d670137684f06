-- One node's order at one bucket's counter. quota/lease/lease_messages.h describes the fields of an
-- order and of its reply, and quota/ledger/use.c is the arithmetic that this must agree with.
--
-- The counter is a hash. Each of its fields, and each argument, is a row of numbers whose names are
-- below. A balance is `tokens` plus `fraction` / period, where times are in microseconds. Lua's
-- numbers are exact up to 2^53, and no step here leaves that range unless its result is then
-- clamped.

local MAX = 9007199254740991
-- Twice as long as a node repeats an order.
local MEMORY_US = 60e6

local BUCKET = {'tokens', 'fraction', 'amount', 'burst', 'fixed'}
local CLOCK = {'at', 'opens', 'reopens', 'expires'}
local VERSION = {'identity', 'epoch', 'era', 'revision', 'ended'}
-- `returned` is what was given back or reset, and not spent again. No node can know of more use
-- than the counter has with that added.
local TRAIL = {'revision', 'time', 'renewed', 'tag', 'returned'}
local RECEIPT = {'serial', 'granted', 'at', 'opens', 'renewed'}
local ORDER = {'now', 'serial', 'tag', 'period', 'amount', 'burst', 'fixed', 'revision', 'time',
               'known_tag', 'known', 'lowest', 'doubts', 'pay', 'moved', 'window', 'room', 'least',
               'firm', 'most', 'queue_ms', 'wall'}
local STEP = {'revision', 'time', 'renews', 'amount', 'burst', 'fixed'}
local LEGACY = {'tokens', 'fraction', 'amount', 'burst', 'fixed', 'at'}

-- Without names it gives a list. Reading and writing rows is half of an order's cost, so neither
-- makes a string for each number.
local function parse(text, names)
    if not text or text == '' then
        return nil
    end
    local list = cjson.decode('[' .. string.gsub(text, ' ', ',') .. ']')
    if not names then
        return list
    end
    local row = {}
    for i = 1, #names do
        row[names[i]] = list[i]
    end
    return row
end

-- For rows of four or five numbers.
local function format(row, names)
    if not row then
        return ''
    end
    local a, b, c, d, e = unpack(names)
    return string.format(e and '%.0f %.0f %.0f %.0f %.0f' or '%.0f %.0f %.0f %.0f', row[a], row[b],
                         row[c], row[d], row[e])
end

local key, node = KEYS[1], 'node:' .. ARGV[1]
local order, version_text, steps_text = parse(ARGV[2], ORDER), ARGV[3], ARGV[5]
local period, now = order.period, order.now
if now < 0 then
    local time = redis.call('TIME')
    now = time[1] * 1e6 + time[2]
end

local stored = redis.call('HMGET', key, 'balance', 'uncut', 'seed', 'clock', 'version', 'trail', node)
local bucket = parse(stored[1], BUCKET)
-- The bucket as it would be under the higher limit that a cut took away, for as long as that is not
-- full. A later raise counts what it has used. quota/ledger/use.h has an example.
local uncut = parse(stored[2], BUCKET)
-- A bucket with a burst of 0, whose debt is the part of the use that nodes brought from an earlier
-- counter. They all knew of the same use, so only the most that any of them knew counts.
local seed = parse(stored[3], BUCKET)
local clock, trail = parse(stored[4], CLOCK), parse(stored[6], TRAIL)

-- Time --------------------------------------------------------------------------------------------

local function divide(dividend, divisor)
    local rest = math.fmod(dividend, divisor)
    return (dividend - rest) / divisor, rest
end

-- Windows may differ in length, so the node lists the boundaries around its own time. Beyond those,
-- they are taken to be a period apart.
local boundaries
local function boundary_after(time)
    boundaries = boundaries or parse(ARGV[4])
    local first, last = boundaries[1], boundaries[#boundaries]
    if time < first then
        return first - divide(first - time - 1, period) * period
    end
    for _, boundary in ipairs(boundaries) do
        if boundary > time then
            return boundary
        end
    end
    return last + (divide(time - last, period) + 1) * period
end

-- How many fixed windows will have opened by then, and when the next does. `reopens` is the opening
-- after `opens` if a step of the clock has put that off the boundaries, and else 0.
local function windows_until(time)
    if time < clock.opens then
        return 0, clock.opens
    end
    local second = clock.reopens > 0 and clock.reopens or boundary_after(clock.opens + period / 2)
    if time < second then
        return 1, second
    end
    local opens = boundary_after(time)
    return 1 + math.floor((opens - second) / period + 0.5), opens
end

-- A step back neither refills nor stops refill. The next window opens at its stored boundary, or
-- after one period if that is sooner, and then the stored boundary does not open another.
local function follow_step_back()
    if clock.opens > math.max(now + period, boundary_after(now)) then
        local second = boundary_after(now + period)
        clock.reopens = second == clock.opens and boundary_after(second) or second
        clock.opens = now + period
    end
    clock.at, clock.expires = now, clock.expires - (clock.at - now)
end

-- Use ---------------------------------------------------------------------------------------------

-- a * b / period, for a and b below a period (42 bits), by long multiplication in base 2^10.
local function multiply_divide(a, b)
    if a * b < MAX then
        return divide(a * b, period)
    end
    local quotient, rest = 0, 0
    for shift = 40, 0, -10 do
        local digit = math.fmod(math.floor(a / 2 ^ shift), 2 ^ 10)
        local carried
        carried, rest = divide(rest * 2 ^ 10 + digit * b, period)
        quotient = quotient * 2 ^ 10 + carried
    end
    return quotient, rest
end

-- The balance at a later time under a rate, if it were not capped at the burst.
local function balance_at(of, rate, time)
    local periods, part = divide(time - clock.at, period)
    if rate.fixed == 1 then
        periods, part = windows_until(time), 0
    end
    local whole_rate, rate_rest = divide(rate.amount, period)
    local gained, fraction = multiply_divide(part, rate_rest)
    local carried
    carried, fraction = divide(fraction + of.fraction, period)
    -- In halves, since the way from the deepest debt to the largest burst is 2^54.
    local half = math.floor(periods / 2)
    local tokens = of.tokens + half * rate.amount + half * rate.amount
    tokens = tokens + (periods - 2 * half) * rate.amount + part * whole_rate + gained + carried
    return math.min(tokens, MAX), fraction
end

-- Returns the bucket, unless it is now full.
local function set_balance(of, tokens, fraction)
    if tokens >= of.burst then
        tokens, fraction = of.burst, 0
    elseif tokens < -MAX then
        tokens, fraction = -MAX, 0
    end
    of.tokens, of.fraction = tokens, fraction
    return tokens < of.burst and of or nil
end

local function refill(time)
    local fade = uncut or bucket
    -- A limit of 0 refills nothing, but time still pays off the debt that it inherited.
    set_balance(bucket, balance_at(bucket, bucket.amount > 0 and bucket or fade, time))
    seed = seed and set_balance(seed, balance_at(seed, fade, time))
    uncut = uncut and set_balance(uncut, balance_at(uncut, uncut, time))
    if time >= clock.opens then
        clock.opens, clock.reopens = select(2, windows_until(time)), 0
    end
    clock.at = time
end

local function note_return(tokens)
    trail.returned = math.max(math.min(trail.returned + tokens, MAX), 0)
end

local function spend(tokens)
    note_return(-tokens)
    if uncut then
        local taken = tokens > 0 and math.min(tokens, bucket.tokens + MAX) or tokens
        uncut = set_balance(uncut, uncut.tokens - taken, uncut.fraction)
    end
    set_balance(bucket, bucket.tokens - tokens, bucket.fraction)
end

local function is_less(tokens, fraction, other_tokens, other_fraction)
    return tokens < other_tokens or (tokens == other_tokens and fraction < other_fraction)
end

local function copy(of)
    return of and {tokens = of.tokens, fraction = of.fraction, amount = of.amount,
                   burst = of.burst, fixed = of.fixed}
end

-- A copy of whichever accounts for more use: the bucket, or the uncut one.
local function total()
    local of = bucket
    if uncut and is_less(uncut.tokens + (bucket.burst - uncut.burst), uncut.fraction,
                         bucket.tokens, bucket.fraction) then
        of = uncut
    end
    return copy(of)
end

-- The balance takes all of a total that it can without going below a floor, and `uncut` the rest.
local function spread(all, floor, floor_fraction)
    local tokens, fraction = all.tokens + (bucket.burst - all.burst), all.fraction
    uncut = nil
    if is_less(tokens, fraction, floor, floor_fraction) then
        tokens, fraction, uncut = floor, floor_fraction, all
        if bucket.amount > all.amount then
            all.amount, all.fixed = bucket.amount, bucket.fixed
        end
    end
    set_balance(bucket, tokens, fraction)
end

-- An edit moves the ceiling and never the use, and it makes no debt.
local function take_rate(rate)
    if rate.amount == bucket.amount and rate.burst == bucket.burst and rate.fixed == bucket.fixed then
        return
    end
    local all = total()
    bucket.amount, bucket.burst, bucket.fixed = rate.amount, rate.burst, rate.fixed
    spread(all, math.min(bucket.tokens, 0), bucket.tokens < 0 and bucket.fraction or 0)
end

-- Adds use that was admitted elsewhere, and takes the balance no lower than `lowest` for it.
local function add_use(tokens, lowest)
    local all = total()
    set_balance(all, all.tokens - tokens, all.fraction)
    if bucket.tokens - tokens >= lowest then
        spread(all, bucket.tokens - tokens, bucket.fraction)
    elseif bucket.tokens >= lowest then
        spread(all, lowest, 0)
    else
        spread(all, bucket.tokens, bucket.fraction)
    end
end

-- A refund takes back the last of the use: debt, then what a cut could not hold, then the rest.
local function refund(tokens)
    note_return(tokens)
    local all = total()
    local floor, fraction = bucket.tokens, bucket.fraction
    if floor < 0 then
        floor, fraction = math.min(floor + tokens, 0), floor + tokens < 0 and fraction or 0
    end
    set_balance(all, all.tokens + tokens, all.fraction)
    spread(all, floor, fraction)
end

local function periods_to_fill(of)
    return of and (of.burst - of.tokens) / math.max(of.amount, 1) + of.fixed or 0
end

-- A counter lasts until it would be full even without the refunds and resets since. By then every
-- node's view of it is full too, so none brings back use that was given back.
local function extend_life()
    local periods = math.max(periods_to_fill(bucket), periods_to_fill(uncut))
    clock.expires = math.max(clock.expires, math.min(math.ceil(clock.at + periods * period), MAX))
end

-- The trail ---------------------------------------------------------------------------------------

local version = parse(version_text, VERSION)
local newest = stored[5] and stored[5] ~= version_text and parse(stored[5], VERSION) or version

local function is_behind()
    if newest == version or newest.identity ~= version.identity then
        return false
    end
    for _, name in ipairs(VERSION) do
        if newest[name] ~= version[name] then
            return newest[name] > version[name]
        end
    end
end

-- Takes the counter through the writes past a revision or a time, each as of when it was made.
-- That time is by the nodes' clocks, which Redis's may be hours away from.
local function take_steps(revision, time)
    for text in string.gmatch(steps_text, '[^,]+') do
        local step = parse(text, STEP)
        if step.renews == 1 then
            trail.renewed = step.revision
        end
        if step.revision > revision or step.time > time then
            refill(math.max(clock.at, math.min(step.time * 1000 + (now - order.wall), now)))
            if step.renews == 1 then
                local all = total()
                note_return(all.burst - all.tokens)
                bucket.tokens, bucket.fraction, uncut, seed = bucket.burst, 0, nil, nil
            else
                take_rate(step)
            end
        end
    end
end

local function create()
    local legacy = parse(ARGV[6], LEGACY)
    local at = legacy and math.min(legacy.at, now) or now
    bucket = legacy or {tokens = order.burst, fraction = 0, amount = order.amount,
                        burst = order.burst, fixed = order.fixed}
    clock = {at = at, opens = boundary_after(at), reopens = 0, expires = 0}
    trail = {revision = order.revision, time = order.time, renewed = 0, tag = order.tag,
             returned = 0}
    extend_life()
    -- The node's own view has been through every step. What 0.1 left has missed the later ones.
    take_steps(MAX, legacy and legacy.at / 1000 or MAX)
end

local function follow_trail()
    if order.revision > trail.revision or order.time > trail.time then
        take_steps(trail.revision, trail.time)
        trail.revision = math.max(trail.revision, order.revision)
        trail.time = math.max(trail.time, order.time)
    end
    refill(now)
    take_rate(order)
    newest = version
end

-- The order ---------------------------------------------------------------------------------------

-- After a restart from a snapshot, or a failover, a counter may have less than it once told a node.
-- A node whose clock is in another window knows nothing of this one.
local function has_gone_back()
    local all = total()
    return order.known > all.burst - all.tokens + trail.returned and
               (bucket.fixed == 0 or parse(ARGV[4])[3] == clock.opens)
end

-- Use that was heard from an earlier counter comes on top of what this one has counted since. Any
-- other may be in this one already, so it is only the least that has been used.
local function take_known_use()
    local counted = seed
    if order.known_tag == 0 or order.known_tag == trail.tag then
        counted = total()
    end
    local lacking = order.known - (counted and counted.burst - counted.tokens or 0)
    if lacking > 0 then
        add_use(lacking, order.lowest)
        seed = seed or {tokens = 0, fraction = 0, amount = 0, burst = 0, fixed = 0}
        set_balance(seed, seed.tokens - lacking, seed.fraction)
    end
end

-- `is_outdated` says that the node has yet to hear of the counter's latest reset. If it has called
-- since that reset, its lease may still go back, but a refund may be for use from before.
local function take_payment(is_outdated, has_called_since)
    local is_in_window = bucket.fixed == 0 or order.window == clock.opens
    -- A lease that goes back undoes its grant, so unlike a refund it leaves the excess as it is.
    if order.pay > 0 or (is_in_window and (has_called_since or not is_outdated)) then
        spend(order.pay)
    end
    if order.moved > 0 and not is_outdated then
        add_use(order.moved, 0)
    elseif order.moved < 0 and is_in_window and not is_outdated then
        refund(-order.moved)
    end
end

local function grant()
    local granted = math.max(math.min(order.most, bucket.tokens), 0)
    if order.firm > granted then
        local reach = balance_at(bucket, bucket, math.min(now + order.queue_ms * 1000, MAX))
        if order.least > 0 and reach < order.room then
            return 0
        end
        granted = math.max(granted, order.least, math.min(order.firm, reach))
    end
    spend(granted)
    return granted
end

-- Copies of the bucket and the uncut one. A node that is behind is shown the use under its own
-- rate, so that it still knows the right use when it has caught up.
local function under_rate_of_order()
    local kept, kept_uncut = bucket, uncut
    bucket, uncut = copy(bucket), copy(uncut)
    take_rate(order)
    local view, view_uncut = bucket, uncut
    bucket, uncut = kept, kept_uncut
    return view, view_uncut
end

-- Each start of a node adds a field, which a counter in constant use would keep for ever.
local function forget_old_nodes()
    local fields = redis.call('HGETALL', key)
    for i = 1, #fields, 2 do
        if string.sub(fields[i], 1, 5) == 'node:' and
            now - parse(fields[i + 1], RECEIPT).at > MEMORY_US then
            redis.call('HDEL', key, fields[i])
        end
    end
end

local receipt = parse(stored[7], RECEIPT)
if not bucket then
    create()
elseif not receipt then
    forget_old_nodes()
end
if now < clock.at then
    follow_step_back()
end
local is_ahead = is_behind()
if is_ahead then
    refill(now)
else
    follow_trail()
end
local is_outdated = is_ahead and trail.renewed > version.revision
if order.known_tag ~= trail.tag and order.known > 0 and not is_outdated then
    take_known_use()
elseif order.doubts == 1 and not is_ahead and has_gone_back() then
    take_known_use()
end

local is_new = not receipt or order.serial > receipt.serial
if is_new then
    take_payment(is_outdated, receipt and receipt.renewed == trail.renewed)
end
-- The reply has the balance without the grant, since debt may saturate with it.
local view, view_uncut = under_rate_of_order()
local tokens = view.tokens
local excess = view_uncut and (view_uncut.burst - view.burst) + (tokens - view_uncut.tokens) or 0
if is_new then
    receipt = {serial = order.serial, granted = grant(), at = now, opens = clock.opens,
               renewed = trail.renewed}
end
extend_life()

redis.call('HSET', key, 'balance', format(bucket, BUCKET), 'uncut', format(uncut, BUCKET),
           'seed', format(seed, BUCKET), 'clock', format(clock, CLOCK),
           'version', is_ahead and stored[5] or version_text, 'trail', format(trail, TRAIL),
           node, format(receipt, RECEIPT))
-- A clock that is given, for tests, may stand still.
local life_ms = (clock.expires - now + MEMORY_US) / 1000 + (order.now < 0 and 0 or 86400e3)
redis.call('PEXPIRE', key, string.format('%.0f', life_ms))

local granted = receipt.granted
if order.serial < receipt.serial or (bucket.fixed == 1 and receipt.opens ~= clock.opens) then
    granted = 0
end
return {granted, is_new and tokens or math.min(tokens + granted, MAX), view.fraction,
        math.max(math.min(excess, MAX), -MAX), view_uncut and view_uncut.amount or 0,
        view_uncut and view_uncut.fixed or 0, now, clock.opens, trail.tag, is_ahead and 1 or 0,
        newest.identity, newest.epoch, newest.era, newest.revision}
