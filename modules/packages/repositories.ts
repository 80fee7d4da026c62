import { dirname } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../api/backend.ts'
import type { Context } from '../api/context.ts'
import { configuredProxy } from '../api/proxy.ts'
import { hostFiles } from '../files/backend.ts'
import type { FileReader } from '../files/host/reader.ts'
import { fileSources } from '../files/sources/backend.ts'
import { runChecked } from '../process/run-tool.ts'
import { which } from '../process/which.ts'
import { bareId, keyContents, receiveKeys, trustedKeyPath } from './apt/keys.ts'
import { SourceLists } from './apt/source-lists.ts'
import { packages } from './backend.ts'
import { RepoFiles } from './rpm/repo-files.ts'
import { openSource } from './sources.ts'
import type { Edits, RepositoryDraft } from './system/repository-draft.ts'
import type { RepositoryArgs } from './system/repository-params.ts'
import { aliasToTrust, ZypperRepoFiles } from './zypper/repositories.ts'
import { runZypper } from './zypper/run-zypper.ts'

const READABLE = { mode: 0o644 }
const LISTS = {
  apt: (files: FileReader) => new SourceLists(files),
  dnf: (files: FileReader) => new RepoFiles(files, '/etc/yum.repos.d'),
  zypper: (files: FileReader) => new ZypperRepoFiles(files),
}

export const repositories = defineBackend((context) => {
  const files = context.use(hostFiles)
  const { family } = context.use(packages).read
  const isApt = family === 'apt'
  const lists = LISTS[family](files.read)

  async function save(edits: Edits): Promise<void> {
    for (const [path, text] of edits) {
      if (text === undefined) await files.write.remove(path)
      else await writeFile(context, path, text)
    }
    context.use(packages).write.outdateIndex()
  }

  /** zypper fetches a key only for a repository that is configured, so a failure takes the repository back. */
  async function saveAndTrust(edits: Edits, alias: string): Promise<void> {
    const before = new Map(Array.from(edits.keys(), (path) => [path, files.read.text(path)]))
    await save(edits)
    try {
      await runZypper(['--gpg-auto-import-keys', 'refresh', alias], context.log)
    } catch (error) {
      await save(before)
      throw error
    }
  }

  return {
    read: {
      isApt,
      list: () => lists.list(),
      find: (name: string) => lists.find(name),
      draftRemoval: (name: string) => lists.draftRemoval(name),

      /** Undefined if the repository is configured, and the key that its line names is there. */
      draft(name: string, args: RepositoryArgs, others: readonly string[] = []): RepositoryDraft | undefined {
        checkArguments(args)
        const draft = lists instanceof SourceLists ? lists.draft(name, args, others) : lists.draft(name, args)
        const keyFile = keyFileOf(draft)
        const lacksKey = namesKey(args) && keyFile !== undefined && !files.read.isFile(keyFile)
        return draft.edits.size > 0 || lacksKey ? draft : undefined
      },

      hasPpa: (ppa: string) => lists instanceof SourceLists && lists.isInUse(`/${ppaName(ppa)}/ubuntu`),
    },

    write: {
      remove: save,

      /** The key comes first: a repository without its key would break every later refresh. */
      async configure(draft: RepositoryDraft, args: RepositoryArgs, saltenv: string): Promise<void> {
        if (isApt && namesKey(args)) await installKey(context, keyFileOf(draft), args, saltenv)
        const alias = family === 'zypper' ? aliasToTrust(draft, args) : undefined
        await (alias === undefined ? save(draft.edits) : saveAndTrust(draft.edits, alias))
      },

      async setPpa(ppa: string, present: boolean): Promise<void> {
        await runChecked([
          'add-apt-repository',
          '--yes',
          '--no-update',
          ...(present ? [] : ['--remove']),
          `ppa:${ppaName(ppa)}`,
        ])
        context.use(packages).write.outdateIndex()
      },

      async removeKey(keyid: string): Promise<void> {
        const path = trustedKeyPath(keyid)
        if (files.read.isFile(path)) await files.write.remove(path)
        else if (which('apt-key')) await runChecked(['apt-key', 'del', bareId(keyid)])
      },
    },
  }
})

function namesKey({ key_url, key_text, keyid }: RepositoryArgs): boolean {
  return Boolean(key_url || key_text || keyid?.length)
}

function keyFileOf({ after }: RepositoryDraft): string | undefined {
  const signedBy = after.get('signedby')
  return typeof signedBy === 'string' && signedBy.startsWith('/') ? signedBy.split(',')[0] : undefined
}

function checkArguments(args: RepositoryArgs): void {
  const refuse = (message: string): never => {
    throw new BrineError('invalid', message)
  }
  if (args.enabled !== undefined && args.disabled !== undefined) refuse('Only one of enabled/disabled is allowed')
  if (args.key_url && args.key_text) refuse('You may not use both "key_url" and "key_text" argument.')
  if (args.keyid?.length && !args.keyserver) refuse('both keyserver and keyid options required.')
  if (args.key_url?.trim().startsWith('http:') && !args.allow_insecure_key)
    refuse('key_url uses http, and allow_insecure_key is False')
}

async function installKey(context: Context, keyFile: string | undefined, args: RepositoryArgs, saltenv: string) {
  const files = context.use(hostFiles)
  // With apt-key Salt never touches this file, so another state may be managing it.
  if (keyFile !== undefined && args.aptkey && files.read.isFile(keyFile)) return
  const { keyid = [], keyserver = '', key_url, key_text = '' } = args
  const save = (key: Uint8Array, path: string) => writeFile(context, path, keyContents(key, path))
  const receive = (ids: readonly string[], armored: boolean) =>
    receiveKeys(files.write, keyserver, ids, armored, configuredProxy(context))
  if (keyid.length === 0) {
    const source = key_url && (await openSource(context.use(fileSources).read, key_url.trim(), { saltenv }))
    const key = source ? await source.bytes() : Buffer.from(key_text)
    await save(key, keyFile ?? trustedKeyPath(key))
  } else if (keyFile !== undefined) await save(await receive(keyid, keyFile.endsWith('.asc')), keyFile)
  else for (const id of keyid) await save(await receive([id], false), trustedKeyPath(id))
}

/** apt reads keys as an unprivileged user, whatever the umask was. An existing file keeps its mode. */
async function writeFile(context: Context, path: string, contents: string | Uint8Array): Promise<void> {
  const { read, write } = context.use(hostFiles)
  await write.makeDirectories(dirname(path), { mode: 0o755 })
  await write.replace(path, contents, read.isFile(path) ? {} : READABLE)
}

function ppaName(ppa: string): string {
  const name = ppa.replace(/^ppa:/, '')
  if (!/^\w[\w.+-]*\/\w[\w.+-]*$/.test(name))
    throw new BrineError('invalid', `a PPA is written as 'owner/name', not '${ppa}'`)
  return name
}
