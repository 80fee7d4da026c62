import { COMMON } from './common.ts'
import { EVENT_WRITES } from './event-writes.ts'
import { JOB_WRITES } from './job-writes.ts'
import { KEY_WRITES } from './key-writes.ts'

/** Longer than any outage that a master would sit through. */
const RECEIPT_SECONDS = 7 * 86_400

/** The error of a batch that was not applied because it could not have been acknowledged. */
export const TOO_FEW_REPLICAS = 'FEWREPLICAS'

/**
 * Applies a batch of writes, each of which gives a list of strings. ARGV: the stamp, the terms and the writes as JSON,
 * and then the bytes that the writes refer to by number. Gives the primary's replication id, the results as JSON, and
 * the number of replicas in step.
 *
 * A writer numbers its batches and sends one at a time. Its receipt holds the results of the last, so that a batch which
 * is sent again gets the same answer and has no further effect, and one that arrives after its successor has none.
 */
export const BATCH = `${COMMON}
local writes = { nothing = function() return {} end }
local function blob(number) return ARGV[3 + number] end
${EVENT_WRITES}
${JOB_WRITES}
${KEY_WRITES}
local terms = cjson.decode(ARGV[2])

local replication, replicas = call('INFO', 'replication'), 0
if not string.find(replication, 'role:master') then return redis.error_reply('READONLY it is a replica') end
for lag in string.gmatch(replication, 'state=online,offset=%d+,lag=(%d+)') do
  if tonumber(lag) <= terms.maxLag then replicas = replicas + 1 end
end
if replicas < terms.minReplicas then return redis.error_reply('${TOO_FEW_REPLICAS} ' .. replicas) end

local receipt = call('HMGET', terms.receipt, 'number', 'results', 'begun')
local last, results = tonumber(receipt[1] or 0), receipt[2]
if terms.number < last then return redis.error_reply('TRYAGAIN a later batch has been applied') end
if terms.number > last then
  if last > terms.heard then
    -- Whoever sent these jobs was told that they failed. Where one has started, it runs on.
    for _, jid in ipairs(cjson.decode(receipt[3])) do writes.withdraw({ jid = jid, status = 'cancelled', now = terms.now }) end
  end
  results = {}
  for at, write in ipairs(cjson.decode(ARGV[3])) do results[at] = writes[write.name](write.body) end
  writeTallies()
  results = cjson.encode(results)
  call('HSET', terms.receipt, 'number', digits(terms.number), 'results', results, 'begun', cjson.encode(begun))
end
-- Also for a repeat: WAIT covers only what came before this connection's last write.
call('EXPIRE', terms.receipt, ${RECEIPT_SECONDS})
return { string.match(replication, 'master_replid:(%x+)'), results, replicas }
`
