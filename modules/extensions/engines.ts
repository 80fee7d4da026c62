import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Engine } from '../../shared/config/python-options.ts'
import { bind } from '../../shared/data/params/bind.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { Catalog } from '../api/catalog.ts'
import type { Context } from '../api/context.ts'
import type { ExecutionFunction } from '../api/function.ts'

const RESTART_MS = { first: 1000, most: 60_000 }

/** Calls an engine's `start`, which returns only if the engine ends. */
export async function runEngine(
  { module, settings }: Engine,
  engines: Catalog<ExecutionFunction>,
  context: Context,
): Promise<void> {
  const start = await engines.require(`${module}.start`)
  await start.run(bind(start, [], settings.copy()), context)
}

/** Runs an engine again whenever it ends, for as long as this process lives. Each run loads its code afresh. */
export async function keepRunning({ name }: Engine, run: () => Promise<void>, log: Logger): Promise<never> {
  for (const backoff = new Backoff(RESTART_MS.first, RESTART_MS.most); ; await pause(backoff.next())) {
    const startedAt = performance.now()
    log.info(`starting the engine '${name}'`)
    try {
      await run()
      log.warning(`the engine '${name}' has ended, and will be started again`)
    } catch (error) {
      log.error(`the engine '${name}' failed, and will be started again: ${describeError(error)}`)
    }
    if (performance.now() - startedAt > RESTART_MS.most) backoff.reset()
  }
}
