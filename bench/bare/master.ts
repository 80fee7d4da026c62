// Its first message is its plan. Each later one is the size of the fleet, and is answered when all have answered a ping.
import { on } from 'node:events'
import Sqlite from 'better-sqlite3'
import { curveKeyPair, Router, XPublisher } from 'zeromq'
import { until } from '../../scripts/fleet/processes.ts'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import { seal } from '../../shared/system/crypto/keys.ts'
import type { MasterPlan, Request } from './bare-fleet.ts'

const SOCKET = { backlog: 4096, sendTimeout: 0, sendHighWaterMark: 0 }
const DONE = pack({ status: 'ok' })

process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'))
const orders = on(process, 'message')
const [{ port, store }] = (await orders.next()).value as [MasterPlan]

const database = new Sqlite(store)
database.pragma('journal_mode = WAL')
database.pragma('synchronous = FULL')
database.exec('CREATE TABLE answers (jid TEXT, minion TEXT, body BLOB, PRIMARY KEY (jid, minion))')
const insert = database.prepare('INSERT INTO answers VALUES (?, ?, ?)')

const { publicKey, secretKey } = curveKeyPair()
const requests = new Router({ ...SOCKET, curveServer: true, curveSecretKey: secretKey })
const bus = new XPublisher(SOCKET)
await requests.bind(`tcp://127.0.0.1:${port}`)
await bus.bind(`tcp://127.0.0.1:${port - 1}`)

const busKeys = new Map<string, Uint8Array>()
const unstored: [jid: string, minion: string, body: Buffer][] = []
let subscribers = 0
let awaited = 0

void serveRequests()
void countSubscribers()
process.send?.(publicKey)
for await (const [size] of orders) {
  await until('the bare minions to subscribe', () => subscribers === size)
  awaited = size
  const job = pack({ jid: String(performance.now()), fun: 'test.ping' })
  for (const [id, key] of busKeys) void bus.send([id, seal(job, key)])
}

async function countSubscribers(): Promise<void> {
  for await (const _ of bus) subscribers++
}

async function serveRequests(): Promise<void> {
  for await (const [sender, body] of requests as AsyncIterable<Buffer[]> as AsyncIterable<[Buffer, Buffer]>) {
    const id = sender.toString()
    const request = unpack(body) as Request
    if ('busKey' in request) {
      busKeys.set(id, request.busKey)
      void requests.send([id, DONE])
    } else if (unstored.push([request.jid, id, body]) === 1) setImmediate(commit)
  }
}

function commit(): void {
  const answers = unstored.splice(0)
  database.transaction(() => answers.map((answer) => insert.run(answer)))()
  for (const [, id] of answers) void requests.send([id, DONE])
  awaited -= answers.length
  if (awaited === 0) process.send?.('answered')
}
