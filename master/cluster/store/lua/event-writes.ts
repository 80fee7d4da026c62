import { EVENT_OVERHEAD_BYTES } from '../../../store/job-rules.ts'

/** Keeps one script short, since every other client of Redis waits for it. */
const MAX_PRUNED_EVENTS = 1000

/** The rules are those of master/store/events.ts. */
export const EVENT_WRITES = `
-- An entry has a body and perhaps a word, or a job and perhaps a minion.
local function logEvent(now, kind, subject, detail)
  local position = digits(math.max(tonumber(call('HGET', P .. 'totals', 'last_event') or 0) + 1, now * 1000))
  call('XADD', P .. 'events', position .. '-0', 'at', digits(now), 'kind', kind, 'subject', subject, 'detail', detail or '')
  call('HSET', P .. 'totals', 'last_event', position)
  call('HINCRBY', P .. 'totals', 'event_bytes', ${EVENT_OVERHEAD_BYTES} + #subject)
end

function writes.addEvent(w)
  if not w.once or call('SADD', P .. 'event-words', w.once) == 1 then logEvent(w.now, 'body', blob(w.body), w.once) end
  return {}
end

-- True if there may be more to drop.
local function pruneEvents(w)
  local bytes, through = tonumber(call('HGET', P .. 'totals', 'event_bytes') or 0), nil
  local count = 0
  while count < ${MAX_PRUNED_EVENTS} do
    local entry = call('XRANGE', P .. 'events', '-', '+', 'COUNT', 1)[1]
    if not entry then break end
    local _, at, _, kind, _, subject, _, detail = unpack(entry[2])
    if tonumber(at) >= w.firedBefore and bytes <= w.maxEventBytes then break end
    call('XDEL', P .. 'events', entry[1])
    if kind == 'body' and detail ~= '' then call('SREM', P .. 'event-words', detail) end
    bytes, through, count = bytes - ${EVENT_OVERHEAD_BYTES} - #subject, entry[1], count + 1
  end
  if through then
    call('HSET', P .. 'totals', 'event_bytes', digits(bytes), 'dropped_event', string.match(through, '^%d+'))
  end
  return count == ${MAX_PRUNED_EVENTS}
end
`
