import { MAX_MINE_ENTRIES } from '../../../../shared/protocol/limits.ts'
import { ONCE_MS } from '../../../store/job-rules.ts'

/** The rules are those of master/store/key-writes.ts and master/store/records.ts. */
export const KEY_WRITES = `
local function keyHash(state) return P .. (state == 'denied' and 'denied' or 'keys') end

local function putKey(id, state, publicKey, suffix) call('HSET', keyHash(state), id, state .. ',' .. publicKey .. suffix) end

-- Gives the state, the public key, and the suffix that names its algorithm.
local function getKey(hash, id) return string.match(call('HGET', hash, id) or '', '^(%a+),(%x*)(.*)$') end

function writes.offerKey(w)
  local state, publicKey = getKey(P .. 'keys', w.id)
  if publicKey == w.publicKey then return { state } end
  local given = state and 'denied' or w.state
  putKey(w.id, given, w.publicKey, w.suffix)
  return { given }
end

-- Whoever holds the id next must inherit nothing.
local function purge(id, now, closed)
  call('HDEL', P .. 'grains', id)
  call('HDEL', P .. 'sightings', id)
  call('HDEL', P .. 'last-highstates', id)
  call('HDEL', P .. 'highstates', id)
  call('UNLINK', P .. 'mine:' .. id, P .. 'highstate:' .. id)
  for _, jid in ipairs(call('ZRANGE', P .. 'open:' .. id, 0, -1)) do
    local old = getDelivery(jid, id)
    change(jid, { id }, old, { status = isQueued(old) and 'cancelled' or 'interrupted', finished = now })
    closed[#closed + 1] = jid
  end
end

-- Gives nothing if the key is not as it was seen, and else a mark and the jobs that ended.
function writes.moveKey(w)
  local state, publicKey, suffix = getKey(keyHash(w.state), w.id)
  if state ~= w.state or publicKey ~= w.publicKey then return {} end
  local before, wasAccepted, result = call('HGET', P .. 'keys', w.id), isAccepted(w.id), { 'moved' }
  call('HDEL', keyHash(w.state), w.id)
  if w.to ~= 'deleted' then putKey(w.id, w.to, w.publicKey, suffix) end
  if w.event then logEvent(w.now, 'body', blob(w.event)) end
  if wasAccepted and call('HGET', P .. 'keys', w.id) ~= before then purge(w.id, w.now, result) end
  return result
end

-- Gives the result, and the jobs that ended.
function writes.replaceKey(w)
  local state, publicKey = getKey(P .. 'keys', w.id)
  if state ~= 'accepted' then return { 'stale' } end
  if publicKey == w.to then return { 'replaced' } end
  if publicKey ~= w.from then return { 'stale' } end
  local result = { 'replaced' }
  for _, jid in ipairs(call('ZRANGE', P .. 'open:' .. w.id, 0, -1)) do
    local old = getDelivery(jid, w.id)
    if not isQueued(old) then
      if not w.interrupt then return { 'busy' } end
      change(jid, { w.id }, old, { status = 'interrupted', finished = w.now })
      result[#result + 1] = jid
    end
  end
  local _, denied = getKey(P .. 'denied', w.id)
  if denied == w.to then call('HDEL', P .. 'denied', w.id) end
  local keepsHighstate = hasHighstate(w.id)
  putKey(w.id, 'accepted', w.to, w.suffix)
  if keepsHighstate then call('HSET', P .. 'highstate:' .. w.id, 'key', call('HGET', P .. 'keys', w.id)) end
  return result
end

function writes.putGrains(w)
  if not isAccepted(w.id) then return {} end
  call('HSET', P .. 'grains', w.id, blob(w.grains))
  return { 'kept' }
end

function writes.putSightings(w)
  for _, id in ipairs(w.ids) do
    if isAccepted(id) then call('HSET', P .. 'sightings', id, digits(w.seenAt)) end
  end
  return {}
end

function writes.updateMine(w)
  local mine, remaining, count = P .. 'mine:' .. w.id, {}, 0
  local held = call('HKEYS', mine)
  local removed = w.remove == 'all' and held or w.remove
  for _, name in ipairs(held) do remaining[name] = true end
  for _, name in ipairs(removed) do remaining[name] = nil end
  for _, entry in ipairs(w.put) do remaining[entry.name] = true end
  for _ in pairs(remaining) do count = count + 1 end
  if not isAccepted(w.id) or count > ${MAX_MINE_ENTRIES} then return {} end
  for _, name in ipairs(removed) do call('HDEL', mine, name) end
  for _, entry in ipairs(w.put) do call('HSET', mine, entry.name, blob(entry.locked)) end
  return { 'kept' }
end

local function dropRecord(name)
  call('HDEL', P .. 'records', name)
  call('ZREM', P .. 'record-names', name)
  call('ZREM', P .. 'record-expiries', name)
end

-- What is expected is a digest, or '' for no record.
function writes.putRecord(w)
  local _, digest = getRecord(w.name, w.now)
  if w.expected and w.expected ~= (digest or '') then return {} end
  call('HSET', P .. 'records', w.name, digits(w.expiresAt) .. ',' .. w.digest .. ',' .. blob(w.value))
  call('ZADD', P .. 'record-names', 0, w.name)
  if w.expiresAt then call('ZADD', P .. 'record-expiries', w.expiresAt, w.name)
  else call('ZREM', P .. 'record-expiries', w.name) end
  return { 'kept' }
end

function writes.deleteRecord(w)
  local _, digest = getRecord(w.name, w.now)
  if not digest or w.expected and w.expected ~= digest then return {} end
  dropRecord(w.name)
  return { 'deleted' }
end

function writes.prune(w)
  local expired = call('ZRANGEBYSCORE', P .. 'record-expiries', '-inf', w.expiredBy, 'LIMIT', 0, 1000)
  for _, name in ipairs(expired) do dropRecord(name) end
  writeTallies()
  local words = call('ZRANGEBYSCORE', P .. 'once-expiries', '-inf', w.expiredBy, 'LIMIT', 0, 1000)
  for _, word in ipairs(words) do
    if isJobOpen(call('GET', P .. 'once:' .. word) or '') then
      call('ZADD', P .. 'once-expiries', digits(w.expiredBy + ${ONCE_MS}), word)
    else
      call('DEL', P .. 'once:' .. word)
      call('ZREM', P .. 'once-expiries', word)
    end
  end
  local moreEvents = pruneEvents(w)
  local moreJobs, unposted = pruneJobs(w)
  return { (moreJobs or moreEvents or #expired == 1000 or #words == 1000) and 'more' or 'done', digits(unposted) }
end

function writes.loadKey(w)
  putKey(w.id, w.state, w.publicKey, w.suffix)
  return {}
end

function writes.loadLastJid(w)
  call('HSET', P .. 'totals', 'last_jid', w.jid)
  return {}
end
`
