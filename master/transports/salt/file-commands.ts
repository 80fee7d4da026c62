import { posix } from 'node:path'
import * as z from 'zod'
import { Dict } from '../../../shared/data/values/dict.ts'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import { type Command, command, type Traits } from './command.ts'
import type { SaltServices, Sender, Tree } from './services.ts'

/** YAML makes a number of an environment such as 2024. */
export const ENVIRONMENT = z.union([z.string().max(1024), z.int().transform(String)])

const PATH = z.string().max(4096)
const FILE = z.object({ path: PATH.transform(posix.normalize), saltenv: ENVIRONMENT.default('base') })
const LISTING = z.object({
  saltenv: ENVIRONMENT.default('base'),
  prefix: PATH.default('').transform((prefix) => prefix.split('/').filter(Boolean).join('/')),
})
const READS_FILES: Traits = { lane: 'file' }
const REGULAR_FILE = 0o100000

/** The commands of Salt's file server. */
export function fileCommands(services: Pick<SaltServices, 'tree'>): Record<string, Command> {
  /** The revision that each connection's download began in, so that no file is pieced together from two. */
  const downloads = new WeakMap<Sender, { path: string; saltenv: string; tree: Tree }>()

  async function stat({ path, saltenv }: z.output<typeof FILE>, sender: Sender) {
    return (await services.tree(sender)).stat(path, saltenv)
  }

  async function list(saltenv: string, sender: Sender) {
    return (await services.tree(sender)).list(saltenv)
  }

  return {
    _file_envs: command(READS_FILES, z.object({}), async (_load, { sender }) => [
      ...(await (await services.tree(sender)).environments()),
    ]),
    _file_list: command(READS_FILES, LISTING, async ({ saltenv, prefix }, { sender }) =>
      (await list(saltenv, sender)).files.filter((path) => path.startsWith(prefix)),
    ),
    _dir_list: command(READS_FILES, LISTING, async ({ saltenv, prefix }, { sender }) =>
      (await list(saltenv, sender)).directories.filter((path) => path.startsWith(prefix)),
    ),
    _file_list_emptydirs: command(READS_FILES, LISTING, async ({ saltenv, prefix }, { sender }) => {
      const { files, directories, symlinks } = await list(saltenv, sender)
      const parents = new Set([...files, ...directories, ...symlinks.keys()].map(posix.dirname))
      return directories.filter((path) => path.startsWith(prefix) && !parents.has(path))
    }),
    _symlink_list: command(READS_FILES, LISTING, async ({ saltenv, prefix }, { sender }) => {
      const { symlinks } = await list(saltenv, sender)
      return new Dict([...symlinks].filter(([path]) => path.startsWith(prefix)))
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
        const tree = continues ? begun.tree : await services.tree(sender)
        const entry = await tree.stat(path, saltenv)
        if (entry === undefined || loc >= entry.size) {
          downloads.delete(sender)
          return Dict.of({ data: '', dest: entry === undefined ? '' : path })
        }
        downloads.set(sender, { path, saltenv, tree })
        return Dict.of({
          data: await tree.read(path, saltenv, loc, Math.min(entry.size - loc, CHUNK_BYTES)),
          dest: path,
        })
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
