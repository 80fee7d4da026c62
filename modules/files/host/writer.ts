import {
  chmodSync,
  chownSync,
  closeSync,
  fstatSync,
  lchownSync,
  linkSync,
  lutimesSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs'
import { mkdtemp, rmdir, unlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { BrineError, isSystemError, systemReason } from '../../../shared/base/errors/brine-error.ts'
import { temporaryNameBeside } from '../../../shared/system/files/private-files.ts'
import { runChecked } from '../../process/run-tool.ts'
import { labelNew } from './labels.ts'
import { onDisk } from './names.ts'
import { MODE_BITS, type Permissions } from './permissions.ts'
import { ENTRY_FLAGS, inFolderOf, isPinned, pinnedPath, unpinned } from './pinned.ts'
import type { FileReader } from './reader.ts'
import { type Contents, type NumericPermissions, replaceFile } from './replace-file.ts'

interface LinkOptions {
  /** Whether a symbolic link at the path stands for what it points at. True if left out. */
  readonly followLinks?: boolean
}

interface ReplaceOptions extends LinkOptions {
  /** Rewrites a file that has other hard links in place, so that they show the new contents too. */
  readonly keepHardLinks?: boolean
}

const SCRATCH_PREFIX = '.brine-'

/** Changes this host's files. */
export class FileWriter {
  constructor(private readonly read: FileReader) {}

  /** Creates or replaces a file atomically. It keeps the owner, mode and extended attributes that are not given. */
  async replace(path: string, contents: Contents, options: Permissions & ReplaceOptions = {}): Promise<void> {
    const real = this.#resolve(path, options)
    const isNew = await replaceFile(real, contents, await this.#numeric(options), options.keepHardLinks)
    if (isNew) await label(real)
  }

  /** Writes into the file that is there, which is the only way for those of /proc and /sys. */
  async overwrite(path: string, contents: string | Uint8Array, flag: 'w' | 'a' = 'w'): Promise<void> {
    const isNew = this.read.stat(path) === undefined
    await writeFile(path, contents, { flag })
    if (isNew) await label(path)
  }

  /** Makes a folder and its missing parents, each with these permissions. Folders that exist are left alone. */
  async makeDirectories(path: string, permissions: Permissions = {}): Promise<void> {
    if (this.read.isDirectory(path)) return
    const numeric = await this.#numeric(permissions)
    await this.makeDirectories(dirname(path), permissions)
    try {
      mkdirSync(onDisk(path), permissions.mode === undefined ? 0o777 : 0o700)
    } catch (error) {
      if (!isSystemError(error, 'EEXIST')) throw error
      if (this.read.isDirectory(path)) return
      throw new BrineError('failed', `${path} exists and is not a directory`)
    }
    setNumeric(path, numeric)
    await label(path)
  }

  async setPermissions(path: string, options: Permissions & LinkOptions): Promise<void> {
    const wanted = await this.#numeric(options)
    if (options.followLinks ?? true) setNumeric(this.#resolve(path, options), wanted)
    else await inFolderOf(resolve(path), async (folder, name) => setNumeric(join(folder, name), wanted))
  }

  /** In seconds. A link gets the times itself. */
  setTimes(path: string, accessed: number, modified: number): void {
    lutimesSync(onDisk(path), new Date(accessed * 1000), new Date(modified * 1000))
  }

  /** Creates the file if it is missing. A time that is left out is the present. */
  async touch(path: string, accessed = Date.now() / 1000, modified = Date.now() / 1000): Promise<void> {
    if (this.read.stat(path) === undefined) await this.overwrite(path, '', 'a')
    this.setTimes(this.read.realpath(path), accessed, modified)
  }

  /** `change` is an argument of `chattr`, such as `+i`. */
  async changeFlags(path: string, change: string): Promise<void> {
    await runChecked(['chattr', change, resolve(path)])
  }

  /** Makes a symbolic link, atomically in place of any file or link that is there. */
  async symlink(target: string, path: string, { user, group }: Permissions = {}): Promise<void> {
    const owner = await this.#numeric({ user, group })
    await swapIn(path, (temporary) => {
      symlinkSync(onDisk(target), onDisk(temporary))
      setNumeric(temporary, owner)
    })
    await label(path)
  }

  /** Makes a hard link, atomically in place of any file or link that is there. */
  async hardlink(target: string, path: string): Promise<void> {
    await swapIn(path, (temporary) => linkSync(onDisk(target), onDisk(temporary)))
  }

  /** Removes a file, a link or a whole folder, if it is there. No link in it is followed. */
  async remove(path: string): Promise<void> {
    if (resolve(path) === '/') throw new BrineError('denied', 'Refusing to remove /')
    const bare = path.replace(/\/+$/, '')
    const stats = this.read.lstat(bare)
    if (stats === undefined) return
    await inFolderOf(bare, async (folder, name) => {
      if (stats.isDirectory()) await removeFolder(folder, name)
      else await unlink(onDisk(`${folder}/${name}`))
    })
  }

  async removeEmptyDirectory(path: string): Promise<void> {
    await inFolderOf(path, (folder, name) => rmdir(onDisk(`${folder}/${name}`)))
  }

  /** Renames; across file systems, copies and then removes, unless `copyIfNeeded` is false. */
  async move(from: string, to: string, { copyIfNeeded = true } = {}): Promise<void> {
    try {
      renameSync(from, to)
    } catch (error) {
      if (!copyIfNeeded || !isSystemError(error, 'EXDEV')) throw error
      await runChecked(['mv', '-fT', '--', from, to])
    }
  }

  /** Lends a private folder, and removes it afterwards. */
  async withScratchDirectory<T>(use: (path: string) => Promise<T>): Promise<T> {
    const path = await mkdtemp(join(tmpdir(), SCRATCH_PREFIX))
    try {
      return await use(path)
    } finally {
      await this.remove(path)
    }
  }

  /** Keeps a dated copy of a file under `dataDirectory`, with its owner and mode. */
  async backUp(path: string, dataDirectory: string): Promise<void> {
    const stats = this.read.stat(path)
    if (stats === undefined) return
    const copy = backupPrefix(path, dataDirectory) + new Date().toISOString()
    await this.makeDirectories(dirname(copy), { mode: 0o700 })
    await replaceFile(copy, { copyOf: path }, { uid: stats.uid, gid: stats.gid, mode: stats.mode & MODE_BITS })
  }

  #resolve(path: string, { followLinks = true }: LinkOptions): string {
    return followLinks && this.read.lstat(path)?.isSymbolicLink() ? this.read.realpath(path) : path
  }

  async #numeric({ user, group, mode }: Permissions): Promise<NumericPermissions> {
    return {
      uid: user === undefined || user === '' ? undefined : await this.read.users.requireId(user),
      gid: group === undefined || group === '' ? undefined : await this.read.groups.requireId(group),
      mode,
    }
  }
}

/** The path of each backup of a file is this, and then its time. */
export function backupPrefix(path: string, dataDirectory: string): string {
  return join(dataDirectory, 'file_backup', `${resolve(path)}_`)
}

/** What is in a scratch folder needs no label, and whoever pinned a folder labels what it makes there. */
async function label(path: string): Promise<void> {
  if (!path.startsWith(join(tmpdir(), SCRATCH_PREFIX)) && !isPinned(path)) await labelNew([path])
}

/** Node's own recursive removal goes by paths, so it would follow a link that is swapped in while it works. */
async function removeFolder(parent: string, name: string): Promise<void> {
  const path = `${parent}/${name}`
  // A program's arguments have to be UTF-8.
  const passable = typeof onDisk(name) === 'string' ? path : temporaryNameBeside(path)
  if (passable !== path) renameSync(onDisk(path), passable)
  await runChecked(['rm', '-rf', '--', basename(passable)], { cwd: parent })
}

function setNumeric(path: string, wanted: NumericPermissions): void {
  const entry = openSync(onDisk(path), ENTRY_FLAGS)
  try {
    const stats = fstatSync(entry)
    const { uid = stats.uid, gid = stats.gid, mode = stats.mode & MODE_BITS } = wanted
    const newOwner = uid !== stats.uid || gid !== stats.gid
    if (stats.isSymbolicLink()) {
      if (newOwner) lchownSync(onDisk(path), uid, gid)
      return
    }
    if (newOwner) chownSync(pinnedPath(entry, path), uid, gid)
    // A change of owner clears the set-id bits, so the mode is set again even if it was right.
    if (newOwner || mode !== (stats.mode & MODE_BITS)) chmodSync(pinnedPath(entry, path), mode)
  } catch (error) {
    throw unpinned(error, entry, path)
  } finally {
    closeSync(entry)
  }
}

async function swapIn(path: string, create: (temporary: string) => void): Promise<void> {
  const temporary = temporaryNameBeside(path)
  try {
    create(temporary)
    renameSync(onDisk(temporary), onDisk(path))
  } catch (error) {
    if (!isSystemError(error)) throw error
    throw new BrineError('failed', `cannot make the link ${path}: ${systemReason(error)}`)
  } finally {
    // Renaming a hard link over another to the same file succeeds and leaves both.
    rmSync(onDisk(temporary), { force: true })
  }
}
