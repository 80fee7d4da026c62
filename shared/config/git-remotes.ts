import { hash } from 'node:crypto'
import { join } from 'node:path'
import { unescape as decodePercents } from 'node:querystring'
import { BrineError } from '../base/errors/brine-error.ts'
import { didYouMean } from '../base/errors/suggest.ts'
import { readParam } from '../data/params/bind.ts'
import { type Args, defaulted, optional, type Params } from '../data/params/params.ts'
import { anything, listOf, readAs, text } from '../data/params/types.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'
import type { GitfsRemote, PillarRemote, SaltenvSettings } from '../system/files/git-pins.ts'
import { treePath } from '../system/files/tree.ts'
import type { Origin } from '../system/git/fetch.ts'
import type { GitSettings } from '../system/git/masterless.ts'
import { COMMON_OPTIONS } from './common-options.ts'
import { GIT_OPTIONS, GIT_PILLAR_PARAMS, GITFS_PARAMS } from './git-options.ts'
import { PILLAR_OPTIONS } from './pillar-options.ts'
import { readOptions } from './read-options.ts'

const OPTIONS = {
  ...GIT_OPTIONS,
  fileserver_backend: COMMON_OPTIONS.fileserver_backend,
  ext_pillar: PILLAR_OPTIONS.ext_pillar,
  exclude_ext_pillar: PILLAR_OPTIONS.exclude_ext_pillar,
  cachedir: defaulted(text, '', 'Each role has its own default.'),
}

const OWN_PARAMS = {
  name: optional(text, 'What reports and `doctor` call it.'),
  all_saltenvs: optional(text, 'The branch or tag that serves every environment.'),
}
const GITFS_REMOTE = { ...GITFS_PARAMS, ...OWN_PARAMS, saltenv: optional(anything, 'Like `gitfs_saltenv`.') }
const PILLAR_REMOTE = { ...GIT_PILLAR_PARAMS, ...OWN_PARAMS, mountpoint: GITFS_PARAMS.mountpoint }
const SALTENV_PARAMS = {
  ref: optional(text, 'The branch, tag or commit.'),
  root: optional(text, 'The folder that is served.'),
  mountpoint: optional(text, 'Where it appears.'),
}

type RemoteArgs = Args<Omit<typeof PILLAR_REMOTE, 'env'>>

/** Undefined if nothing comes from git. No error quotes an address, which may hold a password. */
export function readGitSettings(opts: Dict): GitSettings | undefined {
  const options = readOptions(OPTIONS, opts)
  const backends = options.fileserver_backend
  if (backends.includes('gitfs') && options.gitfs_remotes.length === 0 && !backends.includes('roots'))
    throw new BrineError('invalid', "option 'fileserver_backend' has only gitfs, and 'gitfs_remotes' is empty")
  const origins = new Map<string, Origin>()
  const remoteOf = (address: string, args: RemoteArgs, subject: string) => {
    const origin = originOf(address, args, subject)
    origins.set(origin.mirror, shared(origins.get(origin.mirror), origin))
    return {
      label: origin.label,
      url: origin.url,
      mirror: origin.mirror,
      base: args.base,
      root: folderOf(args.root, subject),
      mountpoint: folderOf(args.mountpoint, subject),
      fallback: args.fallback || undefined,
      allSaltenvs: args.all_saltenvs,
    }
  }

  const gitfs = (backends.includes('gitfs') ? options.gitfs_remotes : []).map((entry, index): GitfsRemote => {
    const subject = `option 'gitfs_remotes', remote ${index + 1}`
    const { address, args } = readRemote(entry, GITFS_REMOTE, (name) => opts.get(`gitfs_${name}`), subject)
    const own = readSaltenvs(args.saltenv ?? [], subject)
    const saltenvs = readSaltenvs(options.gitfs_saltenv, "option 'gitfs_saltenv'")
    for (const [name, settings] of own) saltenvs.set(name, { ...saltenvs.get(name), ...settings })
    return {
      ...remoteOf(address, args, subject),
      base: own.get('base')?.ref ?? args.base,
      refTypes: args.ref_types,
      whitelist: args.saltenv_whitelist,
      blacklist: args.saltenv_blacklist,
      mapsRefs: !args.disable_saltenv_mapping,
      saltenvs: [...saltenvs],
    }
  })

  const pillar: Record<number, PillarRemote[]> = {}
  for (const [index, source] of (options.exclude_ext_pillar.includes('git') ? [] : options.ext_pillar).entries()) {
    if (!source.has('git')) continue
    const entries = readAs(listOf(anything), source.get('git') ?? null, `ext_pillar ${index + 1} (git)`)
    pillar[index + 1] = entries.map((entry, position) => {
      const subject = `ext_pillar ${index + 1} (git), remote ${position + 1}`
      const read = readRemote(entry, PILLAR_REMOTE, (name) => opts.get(`git_pillar_${name}`), subject)
      const [, named, address = read.address] = /^(\S+)\s+(.+)$/s.exec(read.address) ?? []
      const { url } = splitAddress(address)
      const id = named === undefined ? url : `${named} ${url}`
      const branch = named ?? options.git_pillar_branch
      return { ...remoteOf(address, read.args, subject), id, branch, env: read.args.env || undefined }
    })
  }

  if (origins.size === 0) return undefined
  const layout = {
    folder: join(options.cachedir, 'git-v1'),
    gitfs,
    isBeforeRoots: backends[0] === 'gitfs',
    pillar,
    pillarIncludes: options.git_pillar_includes,
  }
  return { layout, origins: [...origins.values()], silenceMs: options.git_fetch_timeout * 1000 }
}

/** An address, or an address with a list of options below it. `globalValue` gives those that it leaves out. */
function readRemote<P extends Params>(
  entry: Value,
  params: P,
  globalValue: (name: string) => Value | undefined,
  subject: string,
): { address: string; args: Args<P> } {
  if (entry instanceof Dict && entry.size !== 1)
    throw new BrineError('invalid', `${subject} must be one address, with its options indented below it`)
  const [[address = null, own = null] = []] = entry instanceof Dict ? entry : [[entry]]
  const inherited = (name: string) => (name === 'saltenv' || name in OWN_PARAMS ? undefined : globalValue(name))
  return { address: readAs(text, address, subject).trim(), args: readSettings(own, params, subject, inherited) }
}

function readSettings<P extends Params>(
  written: Value,
  params: P,
  subject: string,
  inherited: (name: string) => Value | undefined = () => undefined,
): Args<P> {
  const own = mergedDicts(written, subject)
  const unknown = [...own.keys()].map(str).find((name) => !Object.hasOwn(params, name))
  if (unknown !== undefined) {
    const quoted = /^\w+$/.test(unknown) ? ` '${unknown}'.${didYouMean(unknown, Object.keys(params))}` : ''
    throw new BrineError('invalid', `${subject} has an unknown option${quoted}`)
  }
  const entries = Object.entries(params).map(([name, param]) => [
    name,
    readParam(param, own.get(name) ?? inherited(name), `${subject}: '${name}'`),
  ])
  return Object.fromEntries(entries) as Args<P>
}

/** Salt writes these as a list of dicts with one key each. */
function mergedDicts(written: Value, subject: string): Dict {
  const merged = new Dict()
  for (const item of [written ?? []].flat()) {
    if (!(item instanceof Dict)) throw new BrineError('invalid', `${subject} must have a list of 'name: value' items`)
    merged.update(item)
  }
  return merged
}

function readSaltenvs(written: Value, subject: string): Map<string, SaltenvSettings> {
  const saltenvs = new Map<string, SaltenvSettings>()
  for (const [name, settings] of mergedDicts(written, subject)) {
    const { ref, root, mountpoint } = readSettings(settings, SALTENV_PARAMS, `${subject}, environment '${str(name)}'`)
    saltenvs.set(str(name), {
      ...(ref !== undefined && { ref }),
      ...(root !== undefined && { root: folderOf(root, subject) }),
      ...(mountpoint !== undefined && { mountpoint: folderOf(mountpoint, subject) }),
    })
  }
  return saltenvs
}

function folderOf(written: string, subject: string): string {
  const path = treePath(written.replace(/^salt:\/\//, ''))
  if (path === undefined) throw new BrineError('invalid', `${subject}: a root or mountpoint cannot lead upwards`)
  return path.replace(/^\.\/?$|\/$/, '')
}

/** Takes the credentials out of an HTTP address. */
function splitAddress(address: string): { url: string; user?: string; password?: string } {
  const [, scheme, user = '', password, rest] = /^(https?:\/\/)([^/:]*)(?::([^/]*))?@(.*)$/is.exec(address) ?? []
  if (scheme === undefined) return { url: address }
  return { url: scheme + rest, user: decodePercents(user), password: password && decodePercents(password) }
}

function originOf(address: string, args: RemoteArgs, subject: string): Origin {
  const refuse = (reason: string): never => {
    throw new BrineError('invalid', `${subject}: ${reason}`)
  }
  const { url, user = args.user || undefined, password = args.password || undefined } = splitAddress(address)
  if (url === '' || url.startsWith('-') || (/^https?:/i.test(url) && !URL.canParse(url)))
    refuse('that is not the address of a repository. In a password, write / as %2F')
  if (/^[\w+]+:\/\/[^/@]*:[^/]*@/.test(url)) refuse('only an HTTP address can hold a password')
  if (/[\0\r\n]/.test(`${user}${password}`)) refuse('a user or password must be one line')
  if (/^http:/i.test(address) && url === address && password !== undefined && !args.insecure_auth)
    refuse('the password would travel in the clear. Use HTTPS, or set insecure_auth')
  return {
    mirror: hash('sha256', JSON.stringify([url, args.refspecs])).slice(0, 16),
    label: args.name ?? url,
    url,
    refspecs: args.refspecs,
    sslVerify: args.ssl_verify,
    intervalMs: args.update_interval * 1000,
    user,
    password,
    privkey: args.privkey || undefined,
    passphrase: args.passphrase || undefined,
  }
}

/** Remotes that share a mirror are fetched at the shortest of their intervals, with the first credentials among them. */
function shared(earlier: Origin | undefined, later: Origin): Origin {
  if (earlier === undefined) return later
  const hasCredentials = ({ user, privkey }: Origin): boolean => (user ?? privkey) !== undefined
  const chosen = hasCredentials(later) && !hasCredentials(earlier) ? later : earlier
  return { ...chosen, label: earlier.label, intervalMs: Math.min(earlier.intervalMs, later.intervalMs) }
}
