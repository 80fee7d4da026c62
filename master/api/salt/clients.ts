import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { CLIENT_NAMES, type ClientName, clientNamed, enabledClients } from '../../control/access/api-clients.ts'
import type { SignedLow } from '../http/exchange.ts'
import { FleetCall } from './fleet-call.ts'
import { MasterCalls, readMasterCall } from './master-calls.ts'

export { CLIENT_NAMES }

export interface Returns {
  /** For each low one, except that a batch has one for each minion. */
  readonly entries: Plain[]
  /** Why they have masks in the place of data, which makes the request fail. */
  readonly withheld?: string
  /** Why a rollout did not pass its health checks. */
  readonly stopped?: string
}

type Work = (signal: AbortSignal) => Promise<Returns>

/** salt-api's clients. */
export class Clients {
  readonly enabled: readonly ClientName[]
  readonly masterCalls: MasterCalls

  constructor(private readonly own: RunnerCaller) {
    this.enabled = enabledClients(own.config.options)
    this.masterCalls = new MasterCalls(own)
  }

  require(name: ClientName): void {
    if (!this.enabled.includes(name))
      throw new BrineError('invalid', `Client disabled: '${name}'. Add it to netapi_enable_clients on the master`)
  }

  /** Runs lows in turn. All are read first, so that a mistake in the last does not leave the first done. */
  async run(lows: readonly SignedLow[], signal: AbortSignal): Promise<Returns> {
    if (lows.length === 0) throw new BrineError('invalid', 'the body asks for nothing')
    const steps = lows.map((signed) => ({ work: this.#read(signed), session: signed.session }))
    const done: Returns[] = []
    for (const { work, session } of steps) {
      if (signal.aborted) break
      if (done.length > 0) await session.recheck()
      done.push(await work(signal))
    }
    return {
      entries: done.flatMap(({ entries }) => entries),
      withheld: done.find(({ withheld }) => withheld)?.withheld,
      stopped: done.find(({ stopped }) => stopped)?.stopped,
    }
  }

  #read({ low: given, session }: SignedLow): Work {
    const low = given.copy()
    if (!low.has('client')) throw new BrineError('invalid', `'client' is required: one of ${CLIENT_NAMES.join(', ')}`)
    const client = clientNamed(str(low.get('client') ?? null))
    low.delete('client')
    this.require(client)
    if (client.startsWith('local')) {
      const call = new FleetCall(client, low, session, this.own.config.options)
      if (client === 'local_async') return async () => ({ entries: [await call.send()] })
      return async (signal) => {
        const entries = client === 'local_batch' ? await call.eachResult(signal) : [await call.results(signal)]
        return { entries, withheld: call.withheld, stopped: call.stopped }
      }
    }
    const call = readMasterCall(client.startsWith('runner') ? 'runner' : 'wheel', low)
    const { masterCalls } = this
    masterCalls.authorize(call, session)
    if (client.endsWith('_async')) return async () => ({ entries: [await masterCalls.start(call, session)] })
    return async () => {
      const { entry, withheld } = await masterCalls.answer(call, session)
      return { entries: [entry], withheld }
    }
  }
}
