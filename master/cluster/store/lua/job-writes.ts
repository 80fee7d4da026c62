import { MASTER_ID } from '../../../core/store.ts'
import { ONCE_MS } from '../../../store/job-rules.ts'

/** What Redis spends on a job and on a delivery besides their contents, roughly. They count towards the cap on size. */
const JOB_OVERHEAD_BYTES = 600
const DELIVERY_OVERHEAD_BYTES = 120
/** Keeps one script short, since every other client of Redis waits for it. */
const MAX_PRUNED_JOBS = 500
const MAX_INDEXED_DELIVERIES = 20_000

/** The rules are those of master/store/job-writes.ts; the contract suite holds the two together. */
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

-- As of the last writeTallies.
local function isJobOpen(jid)
  local job = call('HMGET', P .. 'job:' .. jid, 'queued', 'running')
  return tonumber(job[1] or 0) + tonumber(job[2] or 0) > 0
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
  if new.finished then call('ZADD', P .. 'activity', 'GT', digits(new.finished), jid) end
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
  if job.parent then call('HSET', key, 'parent', job.parent) end
  call('ZADD', P .. 'jobs', 0, jid)
  call('ZADD', P .. 'activity', digits(job.createdAt), jid)
  tally(jid, 'bytes', ${JOB_OVERHEAD_BYTES} + #locked + #details)
  if reportedJid then
    call('HSET', key, 'reporter', reporter, 'minion_jid', reportedJid)
    call('HSET', P .. 'adopted', reportedJid .. reporter, jid)
  end
end

local function keepReport(jid, minion, payload)
  call('HSET', P .. 'reports:' .. jid, minion, payload)
  tally(jid, 'bytes', #payload)
end

-- Makes a run its minion's last highstate, unless a later one is. One dated after now does not count as later.
local function keepHighstate(run, locked, payload)
  local name, key = P .. 'highstate:' .. run.minion, call('HGET', P .. 'keys', run.minion)
  if not isAcceptedKey(key) then return end
  local kept = hasHighstate(run.minion) and tonumber(call('HGET', name, 'ended_at'))
  if kept and kept > run.endedAt and kept <= run.now then return end
  call('HSET', name, 'key', key, 'jid', run.jid, 'status', run.status, 'retcode', digits(run.retcode),
    'finished_at', digits(run.finishedAt), 'ended_at', digits(run.endedAt), 'user', run.user,
    'created_at', digits(run.createdAt), 'call', locked, 'payload', payload)
  call('HSET', P .. 'last-highstates', run.minion, run.jid)
end

local function finish(jid, old, status, w)
  local expires = old and old.expires or w.now
  change(jid, { w.minion }, old, { status = status, expires = expires, retcode = w.retcode, finished = w.now })
  keepReport(jid, w.minion, blob(w.payload))
  if w.minion ~= '${MASTER_ID}' then logEvent(w.now, 'job', jid, w.minion) end
  if w.event then logEvent(w.now, 'body', blob(w.event)) end
  if status ~= 'succeeded' and status ~= 'failed' or call('HGET', P .. 'job:' .. jid, 'highstate') ~= '1' then
    return { 'stored', jid }
  end
  if w.outbox then call('ZADD', P .. 'outbox', 0, jid .. w.minion) end
  if w.ownHighstate and (status == 'succeeded' or not (old and old.cancel)) then
    local job = call('HMGET', P .. 'job:' .. jid, 'call', 'user', 'created_at')
    local run = { jid = jid, finishedAt = w.now, user = job[2], createdAt = tonumber(job[3]) }
    keepHighstate(setmetatable(run, { __index = w }), job[1], blob(w.payload))
  end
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
  local unstarted = (old.status == 'expired' or old.status == 'cancelled') and not old.retcode
  if unstarted and w.claimed then return finish(w.jid, old, w.status, w) end
  return { 'ignored', w.jid }
end

-- The jobs that this batch began for a caller who cannot ask for the same one again.
local begun = {}

function writes.addJob(w)
  local earlier = w.once and call('GET', P .. 'once:' .. w.once)
  if earlier then return append({ 'repeated', earlier }, call('HKEYS', P .. 'deliveries:' .. earlier)) end
  local jid = takeJid(w.proposed)
  insertJob(jid, w.job)
  if w.once then
    call('SET', P .. 'once:' .. w.once, jid)
    call('ZADD', P .. 'once-expiries', digits(w.now + ${ONCE_MS}), w.once)
  else
    begun[#begun + 1] = jid
  end
  local accepted = {}
  if w.onMaster then accepted[1] = '${MASTER_ID}' else logEvent(w.now, 'job', jid) end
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
  if w.exclusive and not isQueued(old) then return {} end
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
  local job = call('HMGET', P .. 'job:' .. jid, 'bytes', 'reporter', 'minion_jid')
  call('ZREM', P .. 'jobs', jid)
  call('ZREM', P .. 'activity', jid)
  if job[2] then call('HDEL', P .. 'adopted', job[3] .. job[2]) end
  call('UNLINK', P .. 'job:' .. jid, P .. 'deliveries:' .. jid, P .. 'reports:' .. jid)
  return call('HINCRBY', P .. 'totals', 'job_bytes', digits(0 - tonumber(job[1] or 0)))
end

-- Enters in the index of activity the jobs that a master of the first release stored. True if there may be more.
local function indexActivity()
  local from = call('HGET', P .. 'totals', 'indexed_jid') or '0'
  local jids, read = call('ZRANGEBYLEX', P .. 'jobs', '(' .. from, '+', 'LIMIT', 0, ${MAX_PRUNED_JOBS}), 0
  if #jids == 0 then return false end
  -- A full Redis lets a script go on only if its first write makes room.
  call('HDEL', P .. 'totals', 'indexed_jid')
  for _, jid in ipairs(jids) do
    if not call('ZSCORE', P .. 'activity', jid) then
      local latest = tonumber(call('HGET', P .. 'job:' .. jid, 'created_at'))
      for _, text in ipairs(call('HVALS', P .. 'deliveries:' .. jid)) do
        latest, read = math.max(latest, parseDelivery(text).finished or 0), read + 1
      end
      call('ZADD', P .. 'activity', digits(latest), jid)
    end
    from = jid
    if read > ${MAX_INDEXED_DELIVERIES} then break end
  end
  call('HSET', P .. 'totals', 'indexed_jid', from)
  return #jids == ${MAX_PRUNED_JOBS} or from ~= jids[#jids]
end

-- Gives whether there may be more to drop, and how many of the reports were still in the outbox.
local function pruneJobs(w)
  writeTallies()
  if indexActivity() then return true, 0 end
  local bytes = tonumber(call('HGET', P .. 'totals', 'job_bytes') or 0)
  local kept, dropped, unposted = 0, 0, 0
  while dropped < ${MAX_PRUNED_JOBS} do
    local jid, activeAt = unpack(call('ZRANGE', P .. 'activity', kept, kept, 'WITHSCORES'))
    local tooLarge = bytes > w.maxBytes
    if not jid or not tooLarge and tonumber(activeAt) >= w.endedBefore then return false, unposted end
    if isJobOpen(jid) or not tooLarge and call('ZLEXCOUNT', P .. 'outbox', outboxRange(jid)) > 0 then
      kept = kept + 1
    else
      unposted = unposted + call('ZREMRANGEBYLEX', P .. 'outbox', outboxRange(jid))
      bytes, dropped = dropJob(jid), dropped + 1
    end
  end
  return true, unposted
end

function writes.loadHighstate(w)
  keepHighstate(w, blob(w.call), blob(w.payload))
  return {}
end

-- Drops those of the first release's marks that are still as they were read.
function writes.dropMarks(w)
  for id, jid in pairs(w.marks) do
    if call('HGET', P .. 'highstates', id) == jid then call('HDEL', P .. 'highstates', id) end
  end
  return {}
end

function writes.loadJob(w)
  insertJob(w.jid, w.job, w.reporter, w.minionJid)
  return {}
end

function writes.loadDelivery(w)
  change(w.jid, { w.minion }, nil, w.delivery)
  if w.payload then keepReport(w.jid, w.minion, blob(w.payload)) end
  if w.inOutbox then call('ZADD', P .. 'outbox', 0, w.jid .. w.minion) end
  return {}
end
`
