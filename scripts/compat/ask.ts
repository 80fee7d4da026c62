import { createHash } from 'node:crypto'
import { copyFile, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { makePrivateDirectory, writePrivateFile } from '../../shared/system/files/private-files.ts'
import { runSandboxed, STAND_INS, WORK } from './sandbox.ts'

export interface Question {
  /** The tree itself, then those that it only draws on. */
  readonly fileRoots: readonly string[]
  readonly pillarRoots: readonly string[]
  /** One file that stands for a whole pillar tree. */
  readonly pillarFile?: string
  /** Other folders that the tree reads, by their name under /srv. */
  readonly mounts: readonly (readonly [string, string])[]
  /** The Python that has Salt. Brine runs the tree's Python with it too, so both sides have the same packages. */
  readonly python: string
  /** Each minion's grains, by its id. */
  readonly minions: readonly (readonly [string, Dict])[]
  /** Every SLS for each minion; what the top file gives each; or every SLS for one minion that it renders for. */
  readonly scope: 'every-sls' | 'top' | 'once-each'
  /** Contents by path. Those under `salt/` and `pillar/` join the trees, and those under `python/` can be imported. */
  readonly standIns?: Readonly<Record<string, string>>
  /** More minion options. */
  readonly config: Dict
}

const SALT_SIDE = fileURLToPath(new URL('salt_side.py', import.meta.url))
const BRINE_SIDE = fileURLToPath(new URL('../../dist/compat/brine-side.mjs', import.meta.url))

/** Salt's answers, from `cache` if it holds them for this very tree and question. */
export async function askSalt(question: Question, cache?: string): Promise<string> {
  const ask = () => askInSandbox(question, [question.python, '-B', SALT_SIDE, WORK, question.scope], 'salt.answers')
  if (cache === undefined) return ask()
  const path = join(cache, await fingerprint(question))
  const kept = await unlessMissing(readFile(path, 'utf8'))
  if (kept !== undefined) return kept
  const answers = await ask()
  await mkdir(cache, { recursive: true })
  await writePrivateFile(path, answers)
  return answers
}

/** A sandbox has no cache of compiled TypeScript, so the source is bundled once for all of them. */
export async function buildBrineSide(): Promise<void> {
  await build({
    entryPoints: [fileURLToPath(new URL('brine-side.ts', import.meta.url))],
    outdir: dirname(BRINE_SIDE),
    bundle: true,
    splitting: true,
    outExtension: { '.js': '.mjs' },
    format: 'esm',
    platform: 'node',
    target: 'node20',
    packages: 'external',
  })
}

export function askBrine(question: Question, saltAnswers: string): Promise<string> {
  return askInSandbox(question, [process.execPath, BRINE_SIDE], 'brine.answers', { 'salt.answers': saltAnswers })
}

async function askInSandbox(
  question: Question,
  argv: readonly string[],
  output: string,
  inputs: Readonly<Record<string, string>> = {},
): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'brine-compat-'))
  try {
    for (const [name, contents] of [...Object.entries(inputs), ...settingsFiles(question)]) {
      await makePrivateDirectory(dirname(join(folder, 'work', name)))
      await writeFile(join(folder, 'work', name), contents, { mode: 0o600 })
    }
    if (question.pillarFile !== undefined) await writePillarTree(join(folder, 'pillar'), question.pillarFile)
    const mounts = new Map([
      ...numbered('salt', question.fileRoots),
      ...numbered('pillar', question.pillarRoots),
      ...question.mounts,
    ])
    await runSandboxed({ folder, mounts, programs: dirname(question.python) }, argv)
    return await readFile(join(folder, 'work', output), 'utf8')
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** The first roots are /srv/salt and /srv/pillar, paths that some trees spell out. Then /srv/salt2, and so on. */
function numbered(name: string, roots: readonly string[]): [string, string][] {
  return roots.map((root, index) => [index === 0 ? name : `${name}${index + 1}`, root])
}

/** Each minion has a configuration folder, `etc/N`. Salt's `saltutil.runner` reads the master's file in it. */
function settingsFiles(question: Question): [string, string][] {
  const configs = question.minions.flatMap((minion, index) =>
    ['minion', 'master'].map((role): [string, string] => [`etc/${index}/${role}`, minionConfig(question, ...minion)]),
  )
  const standIns = Object.entries(question.standIns ?? {})
  return [...configs, ...standIns.map(([path, contents]): [string, string] => [`stand-ins/${path}`, contents])]
}

function minionConfig({ fileRoots, pillarRoots, standIns = {}, config }: Question, id: string, own: Dict): string {
  const [host, ...domain] = id.split('.')
  const grains = Dict.of({ fqdn: id, host, nodename: host, domain: domain.join('.') })
  function base(name: string, roots: readonly string[]): Dict {
    const mounted = numbered(name, roots.length > 0 ? roots : ['']).map(([mount]) => `/srv/${mount}`)
    const hasStandIns = Object.keys(standIns).some((path) => path.startsWith(`${name}/`))
    return Dict.of({ base: hasStandIns ? [...mounted, `${STAND_INS}/${name}`] : mounted })
  }
  const fixed = Dict.of({
    id,
    grains: grains.update(own),
    root_dir: WORK,
    file_client: 'local',
    master: '127.0.0.1',
    interface: '127.0.0.1',
    file_roots: base('salt', fileRoots),
    pillar_roots: base('pillar', pillarRoots),
    __cli: 'salt-call',
    pillar_safe_render_error: false,
  })
  return dumpYaml(config.copy().update(fixed), { sortKeys: false })
}

async function writePillarTree(root: string, file: string): Promise<void> {
  await mkdir(root)
  await writeFile(join(root, 'top.sls'), "base: {'*': [example]}\n")
  await copyFile(file, join(root, 'example.sls'))
}

async function fingerprint(question: Question): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify([question.python, question.scope, settingsFiles(question)]))
  // By its contents alone, so that every checkout shares the answers.
  hash.update(await readFile(SALT_SIDE))
  const paths = question.pillarFile === undefined ? [] : [question.pillarFile]
  for (const root of [...question.fileRoots, ...question.pillarRoots, ...question.mounts.map(([, path]) => path)]) {
    const entries = await readdir(root, { recursive: true, withFileTypes: true })
    paths.push(...entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name)))
  }
  for (const path of paths.sort()) hash.update(`\0${path}\0`).update(await readFile(path))
  return hash.digest('hex')
}
