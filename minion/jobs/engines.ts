import { Catalog } from '../../modules/api/catalog.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'
import { keepRunning, runEngine } from '../../modules/extensions/engines.ts'
import { saltFunctions } from '../../modules/extensions/salt-fallback.ts'
import { type Engine, enginesOf } from '../../shared/config/python-options.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import { configuredSecrets } from '../../shared/secrets/stored.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { masterUpstream } from '../runtime/master-upstream.ts'
import { Runtime } from '../runtime/runtime.ts'
import { BorrowedLink } from './borrowed-link.ts'

type WithRuntime = <T>(work: (runtime: Runtime) => Promise<T>) => Promise<T>

/** Keeps a minion's engines running, each in a Python process of its own, until the daemon lets go. */
export async function runEngines(config: MinionConfig, grains: Uint8Array, log: Logger): Promise<void> {
  const link = new BorrowedLink(config, log)
  const withRuntime: WithRuntime = async (work) => {
    const upstream = masterUpstream(link, config, log)
    const own = { ...config, opts: config.opts.copy() }
    const runtime = await Runtime.open({ config: own, log, jid: nextJid(), upstream, grains: decodeDict(grains) })
    runtime.secrets.add(configuredSecrets(config.opts))
    try {
      return await work(runtime)
    } catch (error) {
      if (error instanceof Error) error.message = runtime.secrets.maskText(error.message)
      throw error
    } finally {
      await runtime.close()
    }
  }
  for (const engine of enginesOf(config.opts))
    void keepRunning(engine, () => runOnce(engine, config.paths.extensions, withRuntime), log)
  if (process.connected) await new Promise((resolve) => process.once('disconnect', resolve))
}

function runOnce(engine: Engine, folder: string, withRuntime: WithRuntime): Promise<void> {
  return withRuntime(async (runtime) => {
    const functions = runtime.context.environment.functions.map((each) => inOwnRuntime(each, withRuntime))
    const context = runtime.context.derive({ functions })
    const extensions = openExtensions({ folder, log: context.log, context: () => context })
    const engines = new Catalog([extensions.engines], saltFunctions('engines', extensions))
    await runEngine(engine, engines, context).finally(() => extensions.close())
  })
}

/** A runtime keeps one pillar and one revision of the tree, and an engine that applies states a week later needs today's. */
function inOwnRuntime(definition: ExecutionFunction, withRuntime: WithRuntime): ExecutionFunction {
  // These are asked for in loops, and must not cost the master a request each.
  if (/^(config|grains)\./.test(definition.name) && definition.effect === 'pure') return definition
  return {
    ...definition,
    run: (args, { opts }) =>
      withRuntime(async ({ context }) =>
        (await context.environment.functions.require(definition.name)).run(args, context.derive({ opts: opts.copy() })),
      ),
  }
}
