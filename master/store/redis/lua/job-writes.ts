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

-- The one place where a delivery changes, so that the indexes cannot fall out of step with it.
local function change(jid, minion, old, changes)
  local new = setmetatable(changes, { __index = old })
  local fields = { new.status, digits(new.expires), new.cancel and '1' or '', digits(new.retcode), digits(new.finished) }
  call('HSET', P .. 'deliveries:' .. jid, minion, table.concat(fields, ','))
  if old then tally(jid, old.status, -1) else tally(jid, 'bytes', ${DELIVERY_OVERHEAD_BYTES}) end
  tally(jid, new.status, 1)
  if isHeld(new) ~= isHeld(old) then tally(jid, 'held', isHeld(new) and 1 or -1) end
  if isOpen(new) and not isOpen(old) then call('ZADD', P .. 'open:' .. minion, 0, jid) end
  if isOpen(old) and not isOpen(new) then call('ZREM', P .. 'open:' .. minion, jid) end
  if isQueued(new) and new.expires then call('ZADD', P .. 'due', new.expires, jid .. minion)
  elseif isQueued(old) then call('ZREM', P .. 'due', jid .. minion) end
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
  change(jid, w.minion, old, { status = status, expires = expires, retcode = w.retcode, finished = w.now })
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
  if earlier then
    local result = { 'repeated', earlier }
    for _, minion in ipairs(call('HKEYS', P .. 'deliveries:' .. earlier)) do result[#result + 1] = minion end
    return result
  end
  local jid = takeJid(w.proposed)
  insertJob(jid, w.job)
  if w.once then call('SET', P .. 'once:' .. w.once, jid, 'EX', ${ONCE_SECONDS}) else begun[#begun + 1] = jid end
  local result = { 'new', jid }
  for _, minion in ipairs(w.minions) do
    if isAccepted(minion) then
      change(jid, minion, nil, { status = 'queued', expires = w.expires })
      result[#result + 1] = minion
    end
  end
  return result
end

function writes.release(w)
  local released = {}
  for _, minion in ipairs(w.minions) do
    local old = getDelivery(w.jid, minion)
    if isHeld(old) then
      change(w.jid, minion, old, { expires = w.expires })
      released[#released + 1] = minion
    end
  end
  return released
end

function writes.claim(w)
  local old = getDelivery(w.jid, w.minion)
  if not isOpen(old) or isHeld(old) then return {} end
  if isQueued(old) then change(w.jid, w.minion, old, { status = 'running' }) end
  return { 'granted' }
end

function writes.withdraw(w)
  local withdrawn = {}
  for _, joined in ipairs(w.deliveries) do
    local jid, minion = string.sub(joined, 1, 20), string.sub(joined, 21)
    local old = getDelivery(jid, minion)
    if isQueued(old) then
      change(jid, minion, old, { status = w.status, finished = w.now })
      withdrawn[#withdrawn + 1] = joined
    end
  end
  return withdrawn
end

local function eachOpenDelivery(jid, visit)
  local flat = call('HGETALL', P .. 'deliveries:' .. jid)
  for at = 1, #flat, 2 do
    local delivery = parseDelivery(flat[at + 1])
    if isOpen(delivery) then visit(flat[at], delivery) end
  end
end

-- Gives each minion after the first letter of the status that it had.
function writes.cancel(w)
  local affected = {}
  eachOpenDelivery(w.jid, function(minion, old)
    change(w.jid, minion, old, isQueued(old) and { status = 'cancelled', finished = w.now } or { cancel = true })
    affected[#affected + 1] = string.sub(old.status, 1, 1) .. minion
  end)
  return affected
end

-- Takes back a job whose sender was told that it failed. Where it has started, it runs on.
local function abandon(jid, now)
  eachOpenDelivery(jid, function(minion, old)
    if isQueued(old) then change(jid, minion, old, { status = 'cancelled', finished = now }) end
  end)
end

function writes.clearOutbox(w)
  for _, joined in ipairs(w.deliveries) do call('ZREM', P .. 'outbox', joined) end
  return {}
end

local function outboxRange(jid) return '[' .. jid, '(' .. increment(jid) end

local function dropJob(jid)
  local job = call('HMGET', P .. 'job:' .. jid, 'bytes', 'running', 'reporter', 'minion_jid')
  call('ZREM', P .. 'jobs', jid)
  if tonumber(job[2] or 0) > 0 then eachOpenDelivery(jid, function(minion) call('ZREM', P .. 'open:' .. minion, jid) end) end
  if job[3] then call('HDEL', P .. 'adopted', job[4] .. job[3]) end
  call('ZREMRANGEBYLEX', P .. 'outbox', outboxRange(jid))
  call('UNLINK', P .. 'job:' .. jid, P .. 'deliveries:' .. jid, P .. 'reports:' .. jid)
  return call('HINCRBY', P .. 'totals', 'job_bytes', -job[1])
end

-- A job that someone may still take is always kept; one that is still running is kept until it is too old.
local function pruneJobs(w)
  writeTallies()
  local bytes, dropped, from = tonumber(call('HGET', P .. 'totals', 'job_bytes') or 0), 0, '-'
  while dropped < ${MAX_PRUNED_JOBS} do
    local jid = call('ZRANGEBYLEX', P .. 'jobs', from, '+', 'LIMIT', 0, 1)[1]
    if not jid then return false end
    local job = call('HMGET', P .. 'job:' .. jid, 'created_at', 'queued', 'running')
    local tooOld, tooLarge = tonumber(job[1]) < w.createdBefore, bytes > w.maxBytes
    if not tooOld and not tooLarge then return false end
    local awaited = tonumber(job[2] or 0) > 0 or tonumber(job[3] or 0) > 0 and not tooOld
    if not awaited and (tooLarge or call('ZLEXCOUNT', P .. 'outbox', outboxRange(jid)) == 0) then
      bytes, dropped = dropJob(jid), dropped + 1
    end
    from = '(' .. jid
  end
  return true
end

function writes.loadJob(w)
  insertJob(w.jid, w.job, w.reporter, w.minionJid)
  return {}
end

function writes.loadDelivery(w)
  change(w.jid, w.minion, nil, w.delivery)
  if w.payload then keepReport(w.jid, w.minion, w.delivery.status, blob(w.payload)) end
  if w.inOutbox then call('ZADD', P .. 'outbox', 0, w.jid .. w.minion) end
  return {}
end
`
