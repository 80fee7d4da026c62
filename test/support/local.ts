import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { loadMinionConfig } from '../../minion/config/load-minion-config.ts'
import { execute } from '../../minion/runtime/execute.ts'
import { Runtime } from '../../minion/runtime/runtime.ts'
import { masterlessUpstream } from '../../minion/runtime/upstream.ts'
import { fromPlain, type Plain, toPlain } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { nextJid } from '../../shared/protocol/names.ts'
import { createLogger } from '../../shared/system/log/logger.ts'
import { type Files, scratch, writeFiles } from './scratch.ts'

type Fields = Record<string, Plain>

export interface LocalSetup {
  /** The state tree. */
  states?: Files
  /** The pillar tree. Without a top file of its own, every `.sls` in it applies. */
  pillar?: Files
  grains?: Fields
  /** More minion options. */
  config?: Fields
}

/** A masterless minion called web1 in a scratch folder, run inside the test's own process. */
export function localMinion({ states = {}, pillar = {}, grains = {}, config = {} }: LocalSetup = {}) {
  const root = scratch()
  const folders = { root, states: join(root, 'states'), pillar: join(root, 'pillar') }
  const names = Object.keys(pillar).flatMap((path) =>
    path.endsWith('.sls') ? path.slice(0, -4).replaceAll('/', '.') : [],
  )
  mkdirSync(folders.states)
  writeFiles(folders.states, states)
  writeFiles(folders.pillar, { 'top.sls': JSON.stringify({ base: { '*': names } }), ...pillar })
  const settings = {
    id: 'web1',
    root_dir: root,
    file_client: 'local',
    file_roots: { base: [folders.states] },
    pillar_roots: { base: [folders.pillar] },
    grains,
    ...config,
  }
  const logged: string[] = []
  const log = createLogger('debug', (level, message) => logged.push(`${level}: ${message}`))

  /** The context of a new job, which sees the tree as it now is. */
  async function context() {
    const loaded = await loadMinionConfig(root, fromPlain(settings) as Dict)
    const upstream = masterlessUpstream(loaded.config)
    const runtime = await Runtime.open({ config: loaded.config, jid: nextJid(), upstream, log })
    onTestFinished(() => runtime.close())
    return runtime.context
  }

  /** Runs a function as a job of its own. `value` is its result as it is, and `plain` the same as ordinary data. */
  async function run(fun: string, positional: Plain[] = [], named: Fields = {}) {
    const call = { fun, positional: positional.map((item) => fromPlain(item)), named: fromPlain(named) as Dict }
    const { value, retcode } = await execute(call, await context())
    return { value, retcode, plain: toPlain(value) }
  }

  return { ...folders, logged, context, run }
}
