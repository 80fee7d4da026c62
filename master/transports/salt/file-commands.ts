import { posix } from 'node:path'
import * as z from 'zod'
import { Dict } from '../../../shared/data/values/dict.ts'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import { type Command, command, Prepared, type Traits } from './command.ts'
import type { Sender, Tree, Trees } from './trees.ts'
import { pack } from './wire/msgpack.ts'

/** YAML makes a number of an environment such as 2024. */
export const ENVIRONMENT = z.union([z.string().max(255), z.int().transform(String)])

const PATH = z.string().max(4096)
const FILE = z.object({ path: PATH.transform(posix.normalize), saltenv: ENVIRONMENT.default('base') })
const LISTING = z.object({
  saltenv: ENVIRONMENT.default('base'),
  prefix: PATH.default('').transform((prefix) => prefix.split('/').filter(Boolean).join('/')),
})
const READS_FILES: Traits = { lane: 'file' }
const REGULAR_FILE = 0o100000

/** The commands of Salt's file server. */
export function fileCommands(trees: Trees): Record<string, Command> {
  /** The revision that each connection's download began in, so that no file is pieced together from two. */
  const downloads = new WeakMap<Sender, { path: string; saltenv: string; tree: Tree }>()
  /** Every state run asks for all the files, many times over. */
  const wholeLists = new WeakMap<readonly string[], Prepared>()

  async function stat({ path, saltenv }: z.output<typeof FILE>, sender: Sender) {
    return (await trees.of(sender)).stat(path, saltenv)
  }

  async function list({ saltenv, prefix }: z.output<typeof LISTING>, sender: Sender) {
    const listing = await (await trees.of(sender)).list(saltenv)
    // Every state run lists the whole tree, so one unreadable place must not fail that. It fails whoever reads there.
    requireListed(listing, prefix, saltenv, ({ isLink }) => prefix !== '' && !isLink)
    return listing
  }

  return {
    _file_envs: command(READS_FILES, z.object({}), async (_load, { sender }) => [
      ...(await trees.of(sender)).environments,
    ]),
    _file_list: command(READS_FILES, LISTING, async (load, { sender }) => {
      const { files } = await list(load, sender)
      if (load.prefix !== '') return files.filter((path) => path.startsWith(load.prefix))
      const packed = wholeLists.get(files) ?? new Prepared('packed', pack([...files]))
      wholeLists.set(files, packed)
      return packed
    }),
    _dir_list: command(READS_FILES, LISTING, async (load, { sender }) =>
      (await list(load, sender)).directories.filter((path) => path.startsWith(load.prefix)),
    ),
    _file_list_emptydirs: command(READS_FILES, LISTING, async (load, { sender }) => {
      const { files, directories, symlinks } = await list(load, sender)
      const parents = new Set([...files, ...directories, ...symlinks.keys()].map(posix.dirname))
      return directories.filter((path) => path.startsWith(load.prefix) && !parents.has(path))
    }),
    _symlink_list: command(READS_FILES, LISTING, async (load, { sender }) => {
      const { symlinks } = await list(load, sender)
      return new Dict([...symlinks].filter(([path]) => path.startsWith(load.prefix)))
    }),
    _file_hash: command(READS_FILES, FILE, async (file, { sender }) => {
      const entry = await stat(file, sender)
      return entry === undefined ? '' : hashOf(entry)
    }),
    _file_hash_and_stat: command(READS_FILES, FILE, async (file, { sender }) => {
      const entry = await stat(file, sender)
      return entry === undefined ? ['', null] : [hashOf(entry), statOf(entry)]
    }),
    _file_find: command(READS_FILES, FILE, async (file, { sender }) => {
      const entry = await stat(file, sender)
      if (entry === undefined) return Dict.of({ path: '', rel: '' })
      return Dict.of({ path: file.path, rel: file.path, stat: statOf(entry), back: 'roots' })
    }),
    // A minion reads until it is given nothing. It may ask for gzip, but goes by what the reply says.
    _serve_file: command(
      READS_FILES,
      FILE.extend({ loc: z.int().min(0) }),
      async ({ path, saltenv, loc }, { sender }) => {
        const begun = downloads.get(sender)
        const continues = loc > 0 && begun?.path === path && begun.saltenv === saltenv
        const tree = continues ? begun.tree : await trees.of(sender)
        const entry = await tree.stat(path, saltenv)
        if (entry === undefined || loc >= entry.size) {
          downloads.delete(sender)
          return Dict.of({ data: '', dest: entry === undefined ? '' : path })
        }
        downloads.set(sender, { path, saltenv, tree })
        const piece = { hash: entry.hash, offset: loc, length: Math.min(entry.size - loc, CHUNK_BYTES) }
        return Dict.of({ data: await tree.read(path, saltenv, piece), dest: path })
      },
    ),
  }
}

function hashOf({ hash }: { hash: string }): Dict {
  return Dict.of({ hsum: hash, hash_type: 'sha256' })
}

/** Python's `os.stat` as a list. Minions read the mode from it, for `keep_mode`. */
function statOf({ mode, size }: { mode: number; size: number }): number[] {
  return [REGULAR_FILE | mode, 0, 0, 1, 0, 0, size, 0, 0, 0]
}
