// Checks that the imports in the source follow the layers below, and that no folders import each other in a cycle.
// Type imports count. Usage: tsx scripts/lint-imports.ts [ROOT]
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/**
 * The subfolders of a folder, lowest layer first. A subfolder may import only from lower layers, so those that share a
 * layer know nothing of each other.
 */
const LAYERS: Readonly<Record<string, readonly (readonly string[])[]>> = {
  '': [['shared'], ['modules'], ['states'], ['minion', 'master'], ['console'], ['scripts'], ['bench']],
  'shared/': [
    ['base'],
    ['data'],
    ['system'],
    ['config', 'secrets', 'targeting'],
    ['protocol', 'templates'],
    ['schedule', 'cli'],
  ],
  'master/': [
    ['core'],
    ['store', 'transports'],
    ['cluster'],
    ['control'],
    ['display'],
    ['automation'],
    ['api'],
    ['daemon'],
    ['cli'],
  ],
}

const MAX_MASTER_FOLDERS = 12

/** What the layers would allow, but the design does not. */
const RESTRICTIONS: readonly { within: string; forbids: RegExp; reason: string }[] = [
  {
    within: 'master/core/',
    forbids: /^(ioredis|bullmq|zeromq|better-sqlite3)(\/|$)/,
    reason: 'the core reaches stores, queues and sockets only through its own interfaces',
  },
  {
    within: 'console/',
    forbids: /^(modules|states|minion|master)\/(?!api\/shapes\.ts$)/,
    reason: "the console imports only shared/ and the API's shapes",
  },
]

/** An import or export statement, which the formatter starts on a line of its own, or a call of import or require. */
const IMPORT = /(?:^(?:import|export)\s[^'"=;()]*?\bfrom\s*|^import\s*|\b(?:import|require)\(\s*)['"]([^'"]+)['"]/gm

interface Import {
  readonly file: string
  /** A path from the root, or the name of a package. */
  readonly target: string
  readonly isPackage: boolean
}

/** Imports between two parts of one folder. A part is a subfolder (`a/b/`) or all the folder's own files (`a/*`). */
type Graph = Map<string, Map<string, Import[]>>

function sourceFiles(root: string): string[] {
  return (LAYERS[''] ?? [])
    .flat()
    .filter((folder) => existsSync(join(root, folder)))
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((path) => `${folder}/${path}`))
    .filter((path) => /\.(tsx?|mjs)$/.test(path))
    .sort()
}

function importsOf(root: string, file: string): Import[] {
  return [...readFileSync(join(root, file), 'utf8').matchAll(IMPORT)].map(([, name = '']) => {
    const isPackage = !name.startsWith('.')
    return { file, target: isPackage ? name : join(dirname(file), name), isPackage }
  })
}

function describe({ file, target }: Import): string {
  return `${file} imports ${target}`
}

/** The part of `folder` that holds `path`. */
function partOf(folder: string, path: string): string {
  const slash = path.indexOf('/', folder.length)
  return slash === -1 ? `${folder}*` : path.slice(0, slash + 1)
}

/** The innermost folder that holds both ends of an import. */
function commonFolder({ file, target }: Import): string {
  let folder = ''
  while (partOf(folder, file).endsWith('/') && partOf(folder, file) === partOf(folder, target))
    folder = partOf(folder, file)
  return folder
}

/** -1 if the table gives the path no layer in `folder`. */
function layerOf(folder: string, path: string): number {
  return (LAYERS[folder] ?? []).findIndex((layer) => layer.some((name) => path.startsWith(`${folder}${name}/`)))
}

function checkFolders(files: readonly string[]): string[] {
  return Object.keys(LAYERS).flatMap((folder) => {
    const parts = [...new Set(files.filter((file) => file.startsWith(folder)).map((file) => partOf(folder, file)))]
    const problems = parts
      .filter((part) => layerOf(folder, part) === -1)
      .map((part) => `${part} is in no layer: move it, or add it to LAYERS in scripts/lint-imports.ts`)
    if (folder === 'master/' && parts.length > MAX_MASTER_FOLDERS)
      problems.push(`master/ has ${parts.length} folders, and may have at most ${MAX_MASTER_FOLDERS}`)
    return problems
  })
}

/** Any part may read package.json, and scripts may use the tests' harnesses. */
function isExempt({ file, target }: Import): boolean {
  return target === 'package.json' || (file.startsWith('scripts/') && target.startsWith('test/'))
}

function checkLayers(imported: Import): string[] {
  const folder = commonFolder(imported)
  const layers = LAYERS[folder]
  if (layers === undefined || isExempt(imported)) return []
  const targetLayer = layerOf(folder, imported.target)
  if (targetLayer !== -1 && targetLayer < layerOf(folder, imported.file)) return []
  return [`${describe(imported)}, against the layers: ${layers.map((layer) => layer.join(', ')).join(' <- ')}`]
}

function checkRestrictions(imported: Import): string[] {
  return RESTRICTIONS.filter(
    ({ within, forbids }) => imported.file.startsWith(within) && forbids.test(imported.target),
  ).map(({ reason }) => `${describe(imported)}, but ${reason}`)
}

function graphOf(imports: readonly Import[]): Graph {
  const graph: Graph = new Map()
  for (const imported of imports) {
    const folder = commonFolder(imported)
    const from = partOf(folder, imported.file)
    const to = partOf(folder, imported.target)
    if (from === to) continue
    const edges = graph.get(from) ?? new Map<string, Import[]>()
    graph.set(from, edges.set(to, [...(edges.get(to) ?? []), imported]))
  }
  return graph
}

/** The parts on a shortest way from `start` back to itself, found breadth first. */
function shortestCycle(graph: Graph, start: string): string[] | undefined {
  const paths = new Map([[start, [start]]])
  for (const [part, path] of paths)
    for (const next of graph.get(part)?.keys() ?? []) {
      if (next === start) return path
      if (!paths.has(next)) paths.set(next, [...path, next])
    }
  return undefined
}

function checkCycles(graph: Graph): string[] {
  const problems = new Map<string, string>()
  for (const start of graph.keys()) {
    const cycle = shortestCycle(graph, start)
    if (cycle === undefined) continue
    const key = cycle.toSorted().join()
    if (problems.has(key)) continue
    const imports = cycle.flatMap((part, index) => graph.get(part)?.get(cycle[index + 1] ?? start) ?? [])
    problems.set(key, [`import cycle: ${[...cycle, start].join(' -> ')}`, ...imports.map(describe)].join('\n  '))
  }
  return [...problems.values()]
}

const root = process.argv[2] ?? '.'
const files = sourceFiles(root)
const imports = files.flatMap((file) => importsOf(root, file))
const internal = imports.filter(({ isPackage }) => !isPackage)
const problems = [
  ...checkFolders(files),
  ...internal.flatMap(checkLayers),
  ...imports.flatMap(checkRestrictions),
  ...checkCycles(graphOf(internal)),
]
for (const problem of problems) console.error(problem)
if (problems.length > 0) process.exitCode = 1
