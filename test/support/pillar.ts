import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, onTestFinished } from 'vitest'
import { PillarService } from '../../master/core/pillar/service.ts'
import { type PoolOptions, ThreadPool } from '../../master/core/pillar/threads/thread-pool.ts'
import type { PillarQuery } from '../../modules/api/agent.ts'
import { compilePillar } from '../../modules/pillar/compile/compile.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import { fromPlain, type Plain, toPlain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { createLogger, type LogLevel, silentLogger } from '../../shared/system/log/logger.ts'
import { openExtensions } from '../../states/extensions/open.ts'
import { type Files, scratch, writeFiles } from './scratch.ts'

type Fields = Record<string, Plain>

export interface PillarSetup {
  files?: Files
  /** The state tree, where `_modules` and `_pillar` are. */
  states?: Files
  /** Here and in files, ROOT stands for the scratch folder. */
  config?: Fields
  /** By default, one that the whole test file shares, since threads are slow to start. */
  queue?: ThreadPool
  logLevel?: LogLevel
}

const POOL = { threads: 2, memoryMb: 256, log: silentLogger }
const sharedPool = new ThreadPool(POOL)
afterAll(() => sharedPool.close())

/** A pool for the current test alone. */
export function ownPool(options: Partial<PoolOptions> = {}): ThreadPool {
  const pool = new ThreadPool({ ...POOL, ...options })
  onTestFinished(() => pool.close())
  return pool
}

export function top(...names: string[]): string {
  return JSON.stringify({ base: { '*': names } })
}

/** A pillar tree in a scratch folder, with a master's service over it and a plain compile to compare with. */
export function pillarRig({
  files = {},
  states = {},
  config = {},
  queue = sharedPool,
  logLevel = 'debug',
}: PillarSetup = {}) {
  const root = scratch()
  const folder = join(root, 'pillar')
  const place = (text) => (typeof text === 'string' ? text.replaceAll('ROOT', root) : text)
  const writer = (base: string) => (more: Files) =>
    writeFiles(base, Object.fromEntries(Object.entries(more).map(([path, text]) => [path, place(text)])))
  const write = writer(folder)
  const writeStates = writer(join(root, 'states'))
  for (const tree of [folder, join(root, 'states')]) mkdirSync(tree)
  write(files)
  writeStates(states)

  const defaults = { cachedir: 'ROOT/cache', pillar_roots: { base: [folder] }, file_roots: { base: ['ROOT/states'] } }
  const opts = fromPlain(JSON.parse(place(JSON.stringify({ ...defaults, ...config })))) as Dict
  const logged: string[] = []
  const log = createLogger(logLevel, (level, message) => logged.push(`${level}: ${message}`))
  const service = new PillarService({ opts, log, queue, mineDigests: async () => undefined })

  const request = (id = 'web1', grains: Fields = {}, query: PillarQuery = {}) => ({
    id,
    grains: fromPlain(grains) as Dict,
    query,
  })
  type Asking = Parameters<typeof request>

  async function cached(...asking: Asking): Promise<Dict> {
    return new Dict((await service.get(request(...asking))).parts.flatMap((chunk) => [...decodeDict(chunk)]))
  }

  function fresh(...asking: Asking): Promise<Dict> {
    const { id, grains, query } = request(...asking)
    return compilePillar({ opts: opts.copy().set('id', id), grains, query, log, openExtensions })
  }

  return {
    root,
    folder,
    opts,
    logged,
    queue,
    service,
    write,
    writeStates,
    request,
    cached,
    fresh,
    get: async (...asking: Asking) => toPlain(await cached(...asking)),
    explain: async (...asking: Asking) => toPlain(await service.explain(request(...asking))),
    /** The files that a request has to render. */
    async rendered(...asking: Asking): Promise<string[]> {
      const { parts } = toPlain(await service.explain(request(...asking)))
      return parts.filter(({ status }) => status !== 'reused').map(({ file, part }) => file ?? part)
    },
    /** What commands have appended to a file in the scratch folder. */
    lines: (name: string): string[] =>
      existsSync(join(root, name)) ? readFileSync(join(root, name), 'utf8').split('\n').slice(0, -1) : [],
  }
}
