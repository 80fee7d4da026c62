/** What Redis spends on a job and on a delivery besides their contents, roughly. They count towards the cap on size. */
const JOB_OVERHEAD_BYTES = 600
const DELIVERY_OVERHEAD_BYTES = 120
const ONCE_SECONDS = 86_400
/** Keeps one script short, since every other client of Redis waits for it. */
const MAX_PRUNED_JOBS = 500

/** The rules are those of sqlite/job-writes.ts; the contract suite holds the two together. */
export const JOB_WRITES = `
-- Changes to each job's counts, gathered so that a batch of reports writes them once.
local tallies = {}

local function tally(jid, field, by)
  if by == 0 then return end
  tallies[jid] = tallies[jid] or {}
  tallies[jid][field] = (tallies[jid][field] or 0) + by
end

local function writeTallies()
  for jid, fields in pairs(tallies) do
    for field, by in pairs(fields) do
      local count = call('HINCRBY', P .. 'job:' .. jid, field, by)
      if field == 'held' then call(count > 0 and 'SADD' or 'SREM', P .. 'rollouts', jid) end
      if field == 'bytes' then call('HINCRBY', P .. 'totals', 'job_bytes', by) end
    end
  end
  tallies = {}
end

local function isOpen(delivery) return delivery ~= nil and (delivery.status == 'queued' or delivery.status == 'running') end
local function isQueued(delivery) return delivery ~= nil and delivery.status == 'queued' end
local function isHeld(delivery) return isQueued(delivery) and not delivery.expires end

-- Runs a command over many minions, with as many in each call as Lua can pass. Gives the items of the replies.
local function inBulk(command, key, minions, argumentsOf)
  local replies = {}
  for from = 1, #minions, 1000 do
    local arguments, count = {}, 0
    for at = from, math.min(from + 999, #minions) do
      arguments[count + 1], arguments[count + 2] = argumentsOf(minions[at])
      count = count + (arguments[count + 2] and 2 or 1)
    end
    local reply = call(command, key, unpack(arguments, 1, count))
    if type(reply) == 'table' then
      for at, item in ipairs(reply) do replies[from + at - 1] = item end
    end
  end
  return replies
end

local function itself(value) return value end

-- The one place where deliveries change, so that the indexes cannot fall out of step with them. All these minions stand
-- alike, as most of a large job's do.
local function change(jid, minions, old, changes)
  local new, count = setmetatable(changes, { __index = old }), #minions
  local expires = digits(new.expires)
  local text = table.concat({ new.status, expires, new.cancel and '1' or '', digits(new.retcode), digits(new.finished) }, ',')
  inBulk('HSET', P .. 'deliveries:' .. jid, minions, function(minion) return minion, text end)
  if old then tally(jid, old.status, -count) else tally(jid, 'bytes', count * ${DELIVERY_OVERHEAD_BYTES}) end
  tally(jid, new.status, count)
  if isHeld(new) ~= isHeld(old) then tally(jid, 'held', isHeld(new) and count or -count) end
  if isOpen(new) and not isOpen(old) then
    for _, minion in ipairs(minions) do call('ZADD', P .. 'open:' .. minion, '0', jid) end
  elseif isOpen(old) and not isOpen(new) then
    for _, minion in ipairs(minions) do call('ZREM', P .. 'open:' .. minion, jid) end
  end
  if isQueued(new) and new.expires then inBulk('ZADD', P .. 'due', minions, function(minion) return expires, jid .. minion end)
  elseif isQueued(old) then inBulk('ZREM', P .. 'due', minions, function(minion) return jid .. minion end) end
end

-- Visits the open deliveries of these minions, or of all, in groups that stand alike.
local function eachOpenGroup(jid, minions, visit)
  local key, groups = P .. 'deliveries:' .. jid, {}
  minions = minions or call('HKEYS', key)
  for at, text in ipairs(inBulk('HMGET', key, minions, itself)) do
    if text then
      groups[text] = groups[text] or {}
      table.insert(groups[text], minions[at])
    end
  end
  for text, group in pairs(groups) do
    local delivery = parseDelivery(text)
    if isOpen(delivery) then visit(group, delivery) end
  end
end

local function append(list, items, prefix)
  local length = #list
  for at, item in ipairs(items) do list[length + at] = prefix and prefix .. item or item end
  return list
end

local function increment(number)
  local head, digit, nines = string.match(number, '^(.-)([0-8])(9*)$')
  return head .. (digit + 1) .. string.rep('0', #nines)
end

-- A master proposes an id from its clock, which may be behind another's.
local function takeJid(proposed)
  local last = call('HGET', P .. 'totals', 'last_jid') or '0'
  local jid = proposed > last and proposed or increment(last)
  call('HSET', P .. 'totals', 'last_jid', jid)
  return jid
end

local function insertJob(jid, job, reporter, reportedJid)
  local key, locked, details = P .. 'job:' .. jid, blob(job.call), blob(job.details)
  call('HSET', key, 'call', locked, 'details', details, 'created_at', digits(job.createdAt), 'user', job.user,
    'lenient', job.lenient and 1 or 0, 'highstate', job.highstate and 1 or 0)
  call('ZADD', P .. 'jobs', 0, jid)
  tally(jid, 'bytes', ${JOB_OVERHEAD_BYTES} + #locked + #details)
  if reportedJid then
    call('HSET', key, 'reporter', reporter, 'minion_jid', reportedJid)
    call('HSET', P .. 'adopted', reportedJid .. reporter, jid)
  end
end

-- True if it is the report of a highstate that ran to its end.
local function keepReport(jid, minion, status, payload)
  call('HSET', P .. 'reports:' .. jid, minion, payload)
  tally(jid, 'bytes', #payload)
  if status ~= 'succeeded' and status ~= 'failed' or call('HGET', P .. 'job:' .. jid, 'highstate') ~= '1' then return false end
  if jid > (call('HGET', P .. 'highstates', minion) or '') then call('HSET', P .. 'highstates', minion, jid) end
  return true
end

local function finish(jid, old, status, w)
  local expires = old and old.expires or w.now
  change(jid, { w.minion }, old, { status = status, expires = expires, retcode = w.retcode, finished = w.now })
  if keepReport(jid, w.minion, status, blob(w.payload)) and w.outbox then call('ZADD', P .. 'outbox', 0, jid .. w.minion) end
  return { 'stored', jid }
end

-- A job that the store has lost gets its id back, unless that is one which may yet be given out.
local function adopt(w)
  local earlier = call('HGET', P .. 'adopted', w.jid .. w.minion)
  if earlier then return { 'ignored', earlier } end
  local fresh = takeJid(w.proposed)
  local jid = w.origin == 'master' and w.jid < fresh and w.jid or fresh
  insertJob(jid, w.job, w.minion, w.jid)
  return finish(jid, nil, w.status, w)
end

function writes.addReport(w)
  local job = call('HMGET', P .. 'job:' .. w.jid, 'created_at', 'minion_jid')
  if w.origin == 'minion' or not job[1] then return adopt(w) end
  local old = getDelivery(w.jid, w.minion)
  if not old then return job[2] == w.jid and finish(w.jid, nil, w.status, w) or { 'refused' } end
  if isOpen(old) then return finish(w.jid, old, old.cancel and w.status == 'interrupted' and 'cancelled' or w.status, w) end
  -- Only a job that was claimed reports its call. The store has lost that claim, and let the job expire.
  if old.status == 'expired' and w.claimed then return finish(w.jid, old, w.status, w) end
  return { 'ignored', w.jid }
end

-- The jobs that this batch began for a caller who cannot ask for the same one again.
local begun = {}

function writes.addJob(w)
  local earlier = w.once and call('GET', P .. 'once:' .. w.once)
  if earlier then return append({ 'repeated', earlier }, call('HKEYS', P .. 'deliveries:' .. earlier)) end
  local jid = takeJid(w.proposed)
  insertJob(jid, w.job)
  if w.once then call('SET', P .. 'once:' .. w.once, jid, 'EX', ${ONCE_SECONDS}) else begun[#begun + 1] = jid end
  local accepted = {}
  for at, key in ipairs(inBulk('HMGET', P .. 'keys', w.minions, itself)) do
    if isAcceptedKey(key) then table.insert(accepted, w.minions[at]) end
  end
  change(jid, accepted, nil, { status = 'queued', expires = w.expires })
  return append({ 'new', jid }, accepted)
end

function writes.release(w)
  local released = {}
  eachOpenGroup(w.jid, w.minions, function(minions, old)
    if not isHeld(old) then return end
    change(w.jid, minions, old, { expires = w.expires })
    append(released, minions)
  end)
  return released
end

function writes.claim(w)
  local old = getDelivery(w.jid, w.minion)
  if not isOpen(old) or isHeld(old) then return {} end
  if isQueued(old) then change(w.jid, { w.minion }, old, { status = 'running' }) end
  return { 'granted' }
end

-- Ends what is still queued for these minions, or for all.
function writes.withdraw(w)
  local withdrawn = {}
  eachOpenGroup(w.jid, w.minions, function(minions, old)
    if not isQueued(old) then return end
    change(w.jid, minions, old, { status = w.status, finished = w.now })
    append(withdrawn, minions)
  end)
  return withdrawn
end

-- Gives each minion after the first letter of the status that it had.
function writes.cancel(w)
  local affected = {}
  eachOpenGroup(w.jid, nil, function(minions, old)
    change(w.jid, minions, old, isQueued(old) and { status = 'cancelled', finished = w.now } or { cancel = true })
    append(affected, minions, string.sub(old.status, 1, 1))
  end)
  return affected
end

function writes.clearOutbox(w)
  for _, joined in ipairs(w.deliveries) do call('ZREM', P .. 'outbox', joined) end
  return {}
end

local function outboxRange(jid) return '[' .. jid, '(' .. increment(jid) end

local function dropJob(jid)
  local job = call('HMGET', P .. 'job:' .. jid, 'bytes', 'running', 'reporter', 'minion_jid')
  call('ZREM', P .. 'jobs', jid)
  if tonumber(job[2] or 0) > 0 then
    eachOpenGroup(jid, nil, function(minions)
      for _, minion in ipairs(minions) do call('ZREM', P .. 'open:' .. minion, jid) end
    end)
  end
  if job[3] then call('HDEL', P .. 'adopted', job[4] .. job[3]) end
  call('UNLINK', P .. 'job:' .. jid, P .. 'deliveries:' .. jid, P .. 'reports:' .. jid)
  return call('HINCRBY', P .. 'totals', 'job_bytes', -job[1])
end

-- A job that someone may still take is always kept; one that is still running is kept until it is too old.
-- Gives whether there may be more to drop, and how many of the reports were still in the outbox.
local function pruneJobs(w)
  writeTallies()
  local bytes, dropped, from = tonumber(call('HGET', P .. 'totals', 'job_bytes') or 0), 0, '-'
  local unposted = 0
  while dropped < ${MAX_PRUNED_JOBS} do
    local jid = call('ZRANGEBYLEX', P .. 'jobs', from, '+', 'LIMIT', 0, 1)[1]
    if not jid then return false, unposted end
    local job = call('HMGET', P .. 'job:' .. jid, 'created_at', 'queued', 'running')
    local tooOld, tooLarge = tonumber(job[1]) < w.createdBefore, bytes > w.maxBytes
    if not tooOld and not tooLarge then return false, unposted end
    local awaited = tonumber(job[2] or 0) > 0 or tonumber(job[3] or 0) > 0 and not tooOld
    if not awaited and (tooLarge or call('ZLEXCOUNT', P .. 'outbox', outboxRange(jid)) == 0) then
      unposted = unposted + call('ZREMRANGEBYLEX', P .. 'outbox', outboxRange(jid))
      bytes, dropped = dropJob(jid), dropped + 1
    end
    from = '(' .. jid
  end
  return true, unposted
end

function writes.loadJob(w)
  insertJob(w.jid, w.job, w.reporter, w.minionJid)
  return {}
end

function writes.loadDelivery(w)
  change(w.jid, { w.minion }, nil, w.delivery)
  if w.payload then keepReport(w.jid, w.minion, w.delivery.status, blob(w.payload)) end
  if w.inOutbox then call('ZADD', P .. 'outbox', 0, w.jid .. w.minion) end
  return {}
end
`
