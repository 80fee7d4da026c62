import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { builtIn, Catalog } from '../../modules/api/catalog.ts'
import { Context } from '../../modules/api/context.ts'
import type { ExecutionFunction } from '../../modules/api/function.ts'
import { BrineError, ifPresent } from '../../shared/base/errors/brine-error.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { decodeArguments, type Result } from '../../shared/protocol/job.ts'
import type { JobOrder } from '../../shared/protocol/messages.ts'
import { RootsSource } from '../../shared/system/files/roots.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import { type MinionConfig, withMasterSettings } from '../config/minion-config.ts'
import { execute } from '../runtime/execute.ts'
import { rememberedSecrets } from '../runtime/secret-memory.ts'

/** These need nothing but their arguments and the grains, and cannot block. */
const QUICK_FUNCTIONS = new Set([
  'test.ping',
  'test.echo',
  'test.true',
  'test.version',
  'grains.get',
  'grains.item',
  'grains.items',
  'grains.ls',
])

/** Their results cannot hold a secret. */
const CONSTANT_FUNCTIONS = new Set(['test.ping', 'test.true', 'test.version'])

/** Only these two modules, since the daemon holds in memory all the code that it could load. */
const functions = new Catalog([
  builtIn<ExecutionFunction>({
    grains: () => import('../../modules/core/data/grains.ts'),
    test: () => import('../../modules/core/meta/test.ts'),
  }),
])

/** Runs a job in the daemon itself, if it is one of the few that need no process. */
export async function answerInDaemon(
  job: JobOrder,
  config: MinionConfig,
  masterSettings: Uint8Array | undefined,
  grains: Dict,
  log: Logger,
): Promise<Result | undefined> {
  if (!QUICK_FUNCTIONS.has(job.fun) || isOverridden(job.fun, config)) return undefined
  const outOfReach = (): never => {
    throw new BrineError('unsupported', `${job.fun} has only the grains to work with`)
  }
  const context = new Context({
    grains,
    opts: config.opts.copy(),
    saltenv: 'base',
    files: new RootsSource(new Map()),
    functions,
    states: new Catalog([]),
    log,
    secrets: CONSTANT_FUNCTIONS.has(job.fun)
      ? undefined
      : rememberedSecrets(withMasterSettings(config, masterSettings), log),
    pillar: outOfReach,
    runPython: outOfReach,
  })
  return execute({ fun: job.fun, ...decodeArguments(job.args) }, context)
}

function isOverridden(fun: string, { paths }: MinionConfig): boolean {
  const module = fun.split('.', 1)[0]
  const synced = ifPresent(() => readdirSync(join(paths.extensions, 'modules'))) ?? []
  return synced.some((file) => file.split('.', 1)[0] === module)
}
