import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { loadMinionConfig } from '../../../../minion/config/load-minion-config.ts'
import { Runtime } from '../../../../minion/runtime/runtime.ts'
import { masterlessUpstream } from '../../../../minion/runtime/upstream.ts'
import { fromPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import { createLogger } from '../../../../shared/system/log/logger.ts'
import { scratch, writeFiles } from '../../../support/scratch.ts'

const COUNTS = /^reused the output of (\d+) of (\d+) templates$/

/** A masterless minion whose states and templates write below the folder that the grain `out` names. */
export function cachingMinion(files = {}) {
  const root = scratch({ 'pillar/top.sls': "base: {'*': [data]}", 'pillar/data.sls': '', ...files })
  const out = join(root, 'out')

  /** Runs one job on an emptied `out`, and gives all that can be seen of it. */
  async function run({ fun = 'state.apply', named = {}, grains = {}, options = {} } = {}) {
    rmSync(out, { recursive: true, force: true })
    mkdirSync(out)
    const settings = {
      id: 'web1',
      root_dir: root,
      file_client: 'local',
      file_roots: { base: [join(root, 'states')] },
      pillar_roots: { base: [join(root, 'pillar')] },
      pillar_safe_render_error: false,
      grains: { root, out, ...grains },
      ...options,
    }
    const { config } = await loadMinionConfig(root, fromPlain(settings) as Dict)
    const logged: string[] = []
    let counts = { reused: 0, all: 0 }
    const log = createLogger('info', (level, message) => {
      const [, reused, all] = COUNTS.exec(message) ?? []
      if (reused === undefined) logged.push(`${level}: ${message}`)
      else counts = { reused: Number(reused), all: Number(all) }
    })
    const runtime = await Runtime.open({ config, jid: '1', upstream: masterlessUpstream(config), log })
    const { value, retcode } = await runtime.execute({ fun, positional: [], named: fromPlain(named) as Dict })
    await runtime.close()
    for (const result of value instanceof Dict ? value.values() : [])
      if (result instanceof Dict) for (const key of ['start_time', 'duration']) result.delete(key)
    const written = Object.fromEntries(readdirSync(out).map((name) => [name, readFileSync(join(out, name), 'utf8')]))
    const grainsAfter = repr(['net', 'maybe', 'twin'].map((name) => runtime.context.grains.get(name) ?? null))
    return { seen: { result: repr(value), retcode, logged, written, grainsAfter }, ...counts }
  }

  function edit(path: string, contents: string | undefined) {
    if (contents !== undefined) writeFiles(root, { [path]: contents })
    else if (existsSync(join(root, path))) rmSync(join(root, path))
  }

  const cache = join(root, 'var/cache/brine/minion/renders-v1')
  return { root, cache, key: join(root, 'var/lib/brine/minion/agent/cache-key-v1'), run, edit }
}
