import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { SALT_VERSION } from '../../../shared/base/version.ts'
import { bind, type Signature } from '../../../shared/data/params/bind.ts'
import { anything, dict, flag, listOf, oneOf, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import type { renderText } from '../../../shared/templates/render/render.ts'
import type { ClientService } from '../../api/agent.ts'
import type { Catalog } from '../../api/catalog.ts'
import type { Context } from '../../api/context.ts'
import type { ExecutionFunction } from '../../api/function.ts'
import { localFolders } from '../sync/local-modules.ts'
import type { SyncedKind } from '../sync/synced-modules.ts'
import { replyToClient } from './clients.ts'
import { field } from './wire.ts'
import { aboutYaml } from './yaml-questions.ts'

/** On whose behalf Python is working. */
export interface CallScope {
  readonly context: Context
  /** What Salt's file client reads, if not the context's files: a pillar file imports from the pillar tree. */
  readonly files?: FileSource
  /** Only while a state runs. */
  readonly state?: {
    readonly low: Dict
    readonly lowstate: readonly Dict[]
    readonly running?: Dict
    /** What stands behind `__states__`. */
    callState(name: string, positional: readonly Value[], named: Dict, context: Context): Promise<Value>
  }
}

export interface ModuleIndex {
  /** Every function that is not written in Python. */
  readonly native: Catalog<ExecutionFunction>
  /** What a module may call as it loads. The job's catalog is waiting for that module, so it cannot be that one. */
  readonly whileLoading: Catalog<ExecutionFunction>
  /** Whether the interpreter that asks has Salt, and so finds Salt's modules by itself. */
  readonly hasSalt: boolean
  /** For Brine's own `salt` package. It is passed in, so that a program that only calls Salt carries no Jinja. */
  renderText?(...how: Parameters<typeof renderText>): Promise<Value>
  /** The Python files that may define this module. */
  candidates(kind: SyncedKind, module: string): Promise<string[]>
}

const KINDS = oneOf('modules', 'states', 'utils', 'pillar', 'runners', 'engines')

/** Answers Python's questions. Data is sent only when asked for, so a function that reads no pillar costs no render. */
export async function answer(question: string, details: Dict, scope: CallScope, index: ModuleIndex): Promise<Value> {
  const context = contextFor(details, scope.context, index)
  const name = (): string => field(details, 'name', text)
  const callArguments = () => [field(details, 'args', listOf(anything)), field(details, 'kwargs', dict)] as const
  const catalog = () => (details.get('kind') === 'states' ? context.environment.states : context.environment.functions)
  switch (question) {
    case 'data':
      return dataNamed(name(), scope)
    case 'candidates':
      return index.candidates(field(details, 'kind', KINDS), name())
    case 'utils_folders':
      return Object.values(localFolders('utils', context.opts)).flat()
    case 'has':
      return (await (index.hasSalt ? catalog().findOwn(name()) : catalog().find(name()))) !== undefined
    case 'names': {
      const modules = await Promise.allSettled((await catalog().moduleNames()).map((each) => catalog().inModule(each)))
      return modules.flatMap((each) => (each.status === 'fulfilled' ? each.value.map((found) => found.name) : []))
    }
    case 'call':
      return context.call(name(), ...callArguments())
    case 'call_if_fits':
      if (!fits(await context.environment.functions.require(name()), ...callArguments())) return []
      return [await context.call(name(), ...callArguments())]
    case 'client':
      return replyToClient(details, (...request) => masterService(context).answer(...request))
    case 'user':
      return context.environment.fleet?.clients?.user ?? null
    case 'has_runner':
      // Pillar has this one alone.
      return context.environment.fleet?.clients?.hasRunner(name()) ?? name() === 'mine.get'
    case 'environments':
    case 'listing':
    case 'stat':
    case 'local_path':
      return aboutFiles(question, details, scope.files ?? context.files)
    case 'state':
      if (scope.state === undefined) throw new BrineError('invalid', '__states__ works only while a state runs')
      return scope.state.callState(name(), ...callArguments(), context)
    case 'render_text': {
      if (index.renderText === undefined) throw new BrineError('invalid', 'Salt renders its own templates')
      const variables = field(details, 'variables', dict)
      const saltenv = str(variables.get('saltenv') ?? context.saltenv)
      const request = { path: '<string>', saltenv, text: field(details, 'text', text), variables }
      return index.renderText(await context.renderScope(), request, field(details, 'engine', text))
    }
    case 'load_yaml':
    case 'dump_yaml':
      return aboutYaml(question, details)
    case 'version':
      return [...SALT_VERSION]
    case 'log':
      context.log[field(details, 'level', oneOf('debug', 'info', 'warning', 'error'))](field(details, 'message', text))
      return null
    default:
      throw new BrineError('invalid', `Python asked an unknown question: ${question}`)
  }
}

function masterService({ environment }: Context): ClientService {
  if (environment.fleet?.clients !== undefined) return environment.fleet.clients
  throw new BrineError(
    'unsupported',
    "Salt's clients for a master work only in runners, reactions, engines and scripts",
  )
}

function fits(signature: Signature, positional: readonly Value[], named: Dict): boolean {
  try {
    bind(signature, positional, named)
    return true
  } catch (error) {
    if (error instanceof BrineError) return false
    throw error
  }
}

/** What Salt's file client is served from. */
async function aboutFiles(question: string, details: Dict, files: FileSource): Promise<Value> {
  if (question === 'environments') return [...(await files.environments())]
  const saltenv = field(details, 'saltenv', text)
  if (question === 'listing') {
    const prefix = field(details, 'prefix', text)
    const listing = await files.list(saltenv)
    requireListed(listing, prefix, saltenv)
    const isWanted = (path: string) => path.startsWith(prefix)
    return Dict.of({
      files: listing.files.filter(isWanted),
      directories: listing.directories.filter(isWanted),
      symlinks: new Dict([...listing.symlinks].filter(([path]) => isWanted(path))),
    })
  }
  const path = field(details, 'path', text)
  if (question === 'local_path') return (await files.localPath(path, saltenv)) ?? null
  const entry = await files.stat(path, saltenv)
  return entry === undefined ? null : Dict.of({ hash: entry.hash, size: entry.size, mode: entry.mode })
}

function contextFor(details: Dict, context: Context, index: ModuleIndex): Context {
  const usual = details.get('loading') === true ? index.whileLoading : context.environment.functions
  const functions = details.get('native') === true ? index.native : usual
  // States set `__opts__['test']` to have another state predict its changes.
  const opts = details.has('test') ? context.opts.copy().set('test', field(details, 'test', flag)) : context.opts
  return context.derive({ functions, opts })
}

async function dataNamed(name: string, { context, state }: CallScope): Promise<Value> {
  switch (name) {
    case 'grains':
      return context.grains
    case 'opts':
      return context.opts
    case 'pillar':
      return context.pillar()
    case 'jid':
      return context.environment.agent?.jid ?? ''
    case 'low':
      return state?.low ?? new Dict()
    case 'running':
      // A state that has begun has no result yet.
      return new Dict([...(state?.running ?? [])].filter(([, result]) => result !== null))
    case 'lowstate':
      return [...(state?.lowstate ?? [])]
    default:
      throw new BrineError('invalid', `Python asked for unknown data: ${name}`)
  }
}
