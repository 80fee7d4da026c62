import { CLUSTER_KEY } from '../../redis/keys.ts'
import { STORE_PREFIX } from '../../redis/store-layout.ts'

/** The error of a script whose caller's stamp is not the store's. */
export const FENCED = 'FENCED'

/** Whatever opens with this does nothing unless ARGV[1] is the stamp of the store as it now is. */
export const FENCE = `
local header = redis.call('HMGET', '${CLUSTER_KEY}', 'format', 'public_key', 'epoch', 'state')
if (header[1] and table.concat(header, ' ') or '') ~= ARGV[1] then return redis.error_reply('${FENCED} by the header') end
`

/** What reads and writes share. store-layout.ts describes the keys. */
export const COMMON = `${FENCE}
local P = '${STORE_PREFIX}'
local call = redis.call

-- Lua's own conversion keeps only 14 digits.
local function digits(number) return number and string.format('%.0f', number) or '' end

local function isAcceptedKey(stored) return stored and string.find(stored, '^accepted,') ~= nil end
local function isAccepted(id) return isAcceptedKey(call('HGET', P .. 'keys', id)) end

-- A master of the first release leaves a highstate behind when it deletes a key, so each names the key that it is of.
local function hasHighstate(id)
  local key = call('HGET', P .. 'highstate:' .. id, 'key')
  return key and key == call('HGET', P .. 'keys', id)
end

local function parseDelivery(text)
  local status, expires, cancel, retcode, finished = string.match(text, '^(%a+),(.-),(.-),(.-),(.*)$')
  return {
    status = status, expires = tonumber(expires), cancel = cancel == '1',
    retcode = tonumber(retcode), finished = tonumber(finished),
  }
end

local function getDelivery(jid, minion)
  local text = call('HGET', P .. 'deliveries:' .. jid, minion)
  return text and parseDelivery(text) or nil
end

-- Gives the stored text and its digest, unless the record is absent or has expired.
local function getRecord(name, now)
  local stored = call('HGET', P .. 'records', name)
  if not stored then return nil end
  local expires, digest = string.match(stored, '^(.-),(%x+),')
  if expires ~= '' and tonumber(expires) <= now then return nil end
  return stored, digest
end
`
