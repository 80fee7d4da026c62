import { join } from 'node:path'
import { appendTo } from '../../shared/base/collections/append-to.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../shared/base/text/lines.ts'
import type { FileReader } from '../files/host/reader.ts'
import type { ToolResult } from '../process/run-tool.ts'
import { which } from '../process/which.ts'
import { type GitCall, publicUrl } from './run-git.ts'

export type RunGit = (args: readonly string[], call: GitCall) => Promise<ToolResult>

export interface Refs {
  /** Object ids by full name. The commit of an annotated tag is under its name and `^{}`. */
  readonly ids: ReadonlyMap<string, string>
  /** The branch that HEAD stands for. */
  readonly defaultBranch: string | undefined
}

/** The file of settings: a repository's own, or without `cwd` the user's. */
export function configScope({ cwd }: GitCall): string {
  return cwd === undefined ? '--global' : '--local'
}

export function outputOf(subcommand: string | undefined, { status, stdout, stderr }: ToolResult): string {
  if (status !== 0) throw new BrineError('failed', `git ${subcommand} failed: ${stderr.trim() || stdout.trim()}`)
  return stdout.replace(/\n$/, '')
}

/** Nothing here is remembered, since two states rarely ask about one repository. */
export class GitReader {
  constructor(
    private readonly run: RunGit,
    private readonly files: FileReader,
  ) {}

  /** What the host lacks for this call. */
  async obstacle({ user, identity = [] }: GitCall): Promise<string | undefined> {
    if (which('git') === undefined) return 'git is not installed'
    const key = identity.find((path) => path.startsWith('/') && !this.files.isFile(path))
    return key === undefined ? this.files.missingOwner({ user }) : `The identity ${key} does not exist`
  }

  /** By looking, not by asking git: a repository that git refuses to open must not pass for a folder to be emptied. */
  kindOf(path: string): 'empty' | 'work tree' | 'bare' | 'folder' | 'file' {
    if (this.files.stat(path)?.isDirectory() === false) return 'file'
    if (this.files.lstat(join(path, '.git')) !== undefined) return 'work tree'
    if (this.files.isFile(join(path, 'HEAD')) && this.files.isDirectory(join(path, 'objects'))) return 'bare'
    return this.files.list(path)?.length ? 'folder' : 'empty'
  }

  async version(): Promise<string> {
    return (await this.#ask(['--version'], {})).split(' ')[2] ?? ''
  }

  async remoteRefs(url: string, call: GitCall): Promise<Refs> {
    const listing = await this.#ask(['ls-remote', '--symref', '--', publicUrl(url)], { ...call, url, cwd: undefined })
    return { ids: parseRefs(listing), defaultBranch: /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(listing)?.[1] }
  }

  async localRefs(call: GitCall): Promise<Map<string, string>> {
    return parseRefs(await this.#ask(['for-each-ref', '--format=%(objectname)%09%(refname)'], local(call)))
  }

  /** Undefined if the repository lacks it. */
  commit(rev: string, call: GitCall): Promise<string | undefined> {
    return this.#askIf(['rev-parse', '--quiet', '--verify', `${rev}^{commit}`], call)
  }

  /** Undefined if HEAD is detached. */
  async branch(call: GitCall): Promise<string | undefined> {
    return (await this.#askIf(['symbolic-ref', '--quiet', 'HEAD'], call))?.replace('refs/heads/', '')
  }

  async isAncestor(older: string, newer: string, call: GitCall): Promise<boolean> {
    return (await this.#askIf(['merge-base', '--is-ancestor', older, newer], call)) !== undefined
  }

  /** Files that git does not track are no changes. */
  async hasLocalChanges(call: GitCall): Promise<boolean> {
    return (
      (await this.#ask(['status', '--porcelain', '--untracked-files=no', '--ignore-submodules'], local(call))) !== ''
    )
  }

  async hasStaleSubmodules(call: GitCall): Promise<boolean> {
    return /^[-+]/m.test(await this.#ask(['submodule', 'status', '--recursive'], local(call)))
  }

  /** The values of each key, in order. As in git, the first and last part of a key are in lower case. */
  async config(call: GitCall): Promise<Map<string, string[]>> {
    const listing = await this.#askIf(['config', configScope(call), '--null', '--get-regexp', '.'], call)
    const settings = new Map<string, string[]>()
    for (const entry of listing?.split('\0').filter(Boolean) ?? []) {
      const [key = '', value = ''] = entry.split(/\n(.*)/s)
      appendTo(settings, key, value)
    }
    return settings
  }

  async trackedPaths(call: GitCall): Promise<string[]> {
    return (await this.#ask(['ls-files', '-z'], local(call))).split('\0').filter(Boolean)
  }

  async #ask(args: readonly string[], call: GitCall): Promise<string> {
    return outputOf(args[0], await this.run(args, call))
  }

  /** For the commands whose status 1 means "no". */
  async #askIf(args: readonly string[], call: GitCall): Promise<string | undefined> {
    const result = await this.run(args, local(call))
    return result.status === 1 ? undefined : outputOf(args[0], result)
  }
}

export function canonicalKey(key: string): string {
  return key.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase())
}

function local({ cwd, user }: GitCall): GitCall {
  return { cwd, user }
}

function parseRefs(listing: string): Map<string, string> {
  const rows = bareLines(listing).map((line) => line.split('\t'))
  return new Map(rows.flatMap(([id = '', name = '']) => (id.startsWith('ref: ') ? [] : [[name, id]])))
}
