import { EVENT_PAGE, OWED_PAGE } from '../../../store/job-rules.ts'
import { COMMON } from './common.ts'

/** Bounds one step of a search through the history, since every other client of Redis waits for it. */
const JOBS_PER_STEP = 500

/** ARGV: the stamp, the name of a read, and its question as JSON. */
export const READS = `${COMMON}
local reads = {}

local function jobRow(jid)
  local parts = call('HMGET', P .. 'job:' .. jid, 'call', 'details')
  return parts[1] and { jid, parts[1], parts[2] } or nil
end

function reads.scan(q) return call('HSCAN', P .. q.hash, q.cursor, 'COUNT', 1000) end

function reads.whole(q) return call('HGETALL', P .. q.hash) end

function reads.fields(q)
  local found = {}
  for _, hash in ipairs(q.hashes) do
    for _, field in ipairs(q.fields) do
      local value = call('HGET', P .. hash, field)
      if value then found[#found + 1] = { hash, field, value } end
    end
  end
  return found
end

function reads.job(q) return { jobRow(q.jid) } end

local function matches(jid, q)
  local job = P .. 'job:' .. jid
  local facts = call('HMGET', job, 'created_at', 'user', 'parent')
  local created = tonumber(facts[1])
  if created < (q.createdFrom or created) or created > (q.createdUntil or created) then return false end
  if q.user and q.user ~= facts[2] or q.parent and q.parent ~= facts[3] then return false end
  local delivery = q.minion and getDelivery(jid, q.minion)
  if q.minion and not delivery then return false end
  if not q.statuses then return true end
  for _, status in ipairs(q.statuses) do
    if delivery then
      if delivery.status == status then return true end
    elseif tonumber(call('HGET', job, status) or 0) > 0 then return true end
  end
  return false
end

-- Gives the jobs, and the id to go on from unless the search is over.
function reads.jobs(q)
  local found, from = {}, q.before and '(' .. q.before or '+'
  local jids = call('ZREVRANGEBYLEX', P .. 'jobs', from, q.parent and '(' .. q.parent or '-', 'LIMIT', 0, ${JOBS_PER_STEP})
  for _, jid in ipairs(jids) do
    if #found >= q.limit then return { found } end
    if matches(jid, q) then found[#found + 1] = jobRow(jid) end
  end
  return { found, jids[${JOBS_PER_STEP}] }
end

function reads.openRollouts()
  local found = {}
  for _, jid in ipairs(call('SMEMBERS', P .. 'rollouts')) do found[#found + 1] = jobRow(jid) end
  return found
end

function reads.outcomes(q)
  local found = {}
  for _, minion in ipairs(q.minions) do
    local text = call('HGET', P .. 'deliveries:' .. q.jid, minion)
    if text then found[#found + 1] = { minion, text, call('HGET', P .. 'reports:' .. q.jid, minion) or nil } end
  end
  return found
end

function reads.owed(q)
  local found, bytes, after = {}, 0, q.after
  while true do
    local jid = call('ZRANGEBYLEX', P .. 'open:' .. q.minion, '(' .. after, '+', 'LIMIT', 0, 1)[1]
    if not jid then return { found, 0 } end
    local text = call('HGET', P .. 'deliveries:' .. jid, q.minion)
    if parseDelivery(text).expires then
      if #found == ${OWED_PAGE.jobs} or bytes > ${OWED_PAGE.bytes} then return { found, 1 } end
      local locked = call('HGET', P .. 'job:' .. jid, 'call')
      found[#found + 1] = { jid, text, locked }
      bytes = bytes + #locked
    end
    after = jid
  end
end

-- Gives the deliveries, and those of their jobs that are lenient.
function reads.overdue(q)
  local due, seen, lenient = call('ZRANGEBYSCORE', P .. 'due', '-inf', q.now), {}, {}
  for _, joined in ipairs(due) do
    local jid = string.sub(joined, 1, 20)
    if not seen[jid] and call('HGET', P .. 'job:' .. jid, 'lenient') == '1' then lenient[#lenient + 1] = jid end
    seen[jid] = true
  end
  return { due, lenient }
end

function reads.latestHighstates(q)
  local page, found = call('HSCAN', P .. 'last-highstates', q.cursor, 'COUNT', 1000), {}
  for at = 1, #page[2], 2 do
    local id, jid = page[2][at], page[2][at + 1]
    if hasHighstate(id) then
      found[#found + 1] = id
      found[#found + 1] = jid
    end
  end
  return { page[1], found }
end

function reads.highstatesOf(q)
  local found = {}
  for _, id in ipairs(q.minions) do
    if hasHighstate(id) then found[#found + 1] = { id, call('HGETALL', P .. 'highstate:' .. id) } end
  end
  return found
end

function reads.records(q)
  local found, from = {}, q.from
  while #found < q.limit do
    local name = call('ZRANGEBYLEX', P .. 'record-names', from, q.to, 'LIMIT', 0, 1)[1]
    if not name then break end
    local stored = getRecord(name, q.now)
    if stored then found[#found + 1] = { name, stored } end
    from = '(' .. name
  end
  return found
end

function reads.outbox(q)
  return { call('ZCARD', P .. 'outbox'), call('ZRANGEBYLEX', P .. 'outbox', '-', '+', 'LIMIT', 0, q.limit) }
end

function reads.events(q)
  local found, bytes, from = {}, 0, q.after .. '-1'
  while #found < ${EVENT_PAGE.entries} and bytes < ${EVENT_PAGE.bytes} do
    local entry = call('XRANGE', P .. 'events', from, '+', 'COUNT', 1)[1]
    if not entry then break end
    local position, fields = string.match(entry[1], '^%d+'), entry[2]
    found[#found + 1] = { position, fields[2], fields[4], fields[6], fields[8] }
    bytes, from = bytes + #fields[6], position .. '-1'
  end
  local more = #call('XRANGE', P .. 'events', from, '+', 'COUNT', 1)
  return { found, more, call('HGET', P .. 'totals', 'dropped_event') or '0' }
end

function reads.lastEvent() return call('HGET', P .. 'totals', 'last_event') or '0' end

function reads.size()
  return { call('HGET', P .. 'totals', 'job_bytes') or '0', string.match(call('INFO', 'memory'), 'used_memory:(%d+)') }
end

return reads[ARGV[2]](cjson.decode(ARGV[3]))
`
