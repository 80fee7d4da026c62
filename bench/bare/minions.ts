// Its one message is its plan, and is answered when all its minions have connected.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { constants, setPriority } from 'node:os'
import { context, curveKeyPair, Dealer, Subscriber } from 'zeromq'
import { pack, unpack } from '../../shared/protocol/frames.ts'
import { KEY_BYTES, unseal } from '../../shared/system/crypto/keys.ts'
import type { MinionsPlan, Request } from './bare-fleet.ts'

process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'))
// As for the simulated minions.
setPriority(constants.priority.PRIORITY_BELOW_NORMAL)

const [{ port, masterKey, ids }] = (await once(process, 'message')) as [MinionsPlan]
context.maxSockets += 2 * ids.length
for (const id of ids) await connect(id)
process.send?.('connected')

async function connect(id: string): Promise<void> {
  const { publicKey, secretKey } = curveKeyPair()
  const curve = { curveServerKey: masterKey, curvePublicKey: publicKey, curveSecretKey: secretKey }
  const dealer = new Dealer({ routingId: id, sendTimeout: 0, ...curve })
  dealer.connect(`tcp://127.0.0.1:${port}`)
  const ask = async (request: Request): Promise<void> => {
    await dealer.send(pack(request))
    await dealer.receive()
  }
  const busKey = randomBytes(KEY_BYTES)
  await ask({ busKey })

  const subscriber = new Subscriber()
  subscriber.subscribe(id)
  subscriber.connect(`tcp://127.0.0.1:${port - 1}`)
  void (async () => {
    for await (const [, sealed] of subscriber) {
      const opened = sealed && unseal(sealed, busKey)
      if (opened !== undefined) await ask({ jid: (unpack(opened) as { jid: string }).jid, value: true })
    }
  })()
}
