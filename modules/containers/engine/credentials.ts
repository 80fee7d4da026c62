import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { BrineError, ifPresent } from '../../../shared/base/errors/brine-error.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { dict, mapOf, readAs, text } from '../../../shared/data/params/types.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Context } from '../../api/context.ts'
import { runTool } from '../../process/run-tool.ts'
import { registryNamed } from './references.ts'

export type Login = { readonly username: string; readonly password: string }
type Credentials = Login | { readonly identitytoken: string }

const HELPER_TIMEOUT_MS = 60_000

/** The logins under `docker-registries` and `*-docker-registries`, by the names written there. */
export async function configuredLogins(context: Context): Promise<Map<string, Login>> {
  const main = await context.call('config.get', ['docker-registries', new Dict()])
  const more = await context.call('config.option', ['*-docker-registries'], Dict.of({ wildcard: true }))
  const logins = new Map<string, Login>()
  for (const group of [main, ...readAs(dict, more, '*-docker-registries').values()]) {
    for (const [registry, entry] of readAs(mapOf(dict), group, 'docker-registries')) {
      const field = (name: string): string => readAs(text, entry.get(name) ?? null, `the ${name} for ${registry}`)
      logins.set(registry, { username: field('username'), password: field('password') })
    }
  }
  return logins
}

/** Finds what to send to a registry: the configured login, or else what `docker login` left. */
export class RegistryCredentials {
  constructor(private readonly context: Context) {}

  /** The header for a pull or push. `registry` is as `registryNamed` gives it. */
  async headerFor(registry: string): Promise<Record<string, string>> {
    return { 'x-registry-auth': encode((await this.#find(registry)) ?? {}) }
  }

  /** The header for a build, which may pull from any registry. */
  async headerForAll(): Promise<Record<string, string>> {
    const saved = ['auths', 'credHelpers'].flatMap((section) => [...sectionOf(clientSettings(), section).keys()])
    const all: Record<string, Credentials | undefined> = {}
    for (const name of [...(await configuredLogins(this.context)).keys(), ...saved].map(registryNamed))
      all[name] ??= await this.#find(name)
    return { 'x-registry-config': encode(all) }
  }

  async #find(registry: string): Promise<(Credentials & { serveraddress: string }) | undefined> {
    const found = entryFor(await configuredLogins(this.context), registry) ?? (await savedCredentials(registry))
    if (found === undefined) return undefined
    this.context.environment.noteSecret?.('password' in found ? found.password : found.identitytoken)
    return { ...found, serveraddress: registry }
  }
}

function entryFor<T>(entries: ReadonlyMap<string, T>, registry: string): T | undefined {
  return [...entries].findLast(([name]) => registryNamed(name) === registry)?.[1]
}

function clientSettings(): Dict {
  const path = join(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'config.json')
  const contents = ifPresent(() => new TextDecoder().decode(readFileSync(path)))
  return contents?.trim() ? readAs(dict, loadJson(contents), path) : new Dict()
}

function sectionOf(settings: Dict, name: string) {
  const section = settings.get(name)
  return new Map(section instanceof Dict ? Array.from(section, ([key, value]) => [str(key), value] as const) : [])
}

async function savedCredentials(registry: string): Promise<Credentials | undefined> {
  const settings = clientSettings()
  const helper = entryFor(sectionOf(settings, 'credHelpers'), registry) ?? settings.get('credsStore')
  if (helper) return askHelper(str(helper), registry)
  const entry = entryFor(sectionOf(settings, 'auths'), registry) ?? null
  const [token, pair] = [traverse(entry, 'identitytoken'), traverse(entry, 'auth')]
  if (token) return { identitytoken: str(token) }
  if (!pair) return undefined
  const [username = '', ...rest] = Buffer.from(str(pair), 'base64').toString().split(':')
  return { username, password: rest.join(':') }
}

async function askHelper(helper: string, registry: string): Promise<Credentials | undefined> {
  const program = `docker-credential-${helper}`
  const { status, stdout, stderr } = await runTool([program, 'get'], { stdin: registry, timeoutMs: HELPER_TIMEOUT_MS })
  if (status !== 0 && stdout.includes('credentials not found')) return undefined
  if (status !== 0) throw new BrineError('failed', `${program} failed for ${registry}: ${(stderr || stdout).trim()}`)
  const answer = loadJson(stdout)
  const [username, secret] = [str(traverse(answer, 'Username') ?? ''), str(traverse(answer, 'Secret') ?? '')]
  if (secret === '') return undefined
  return username === '<token>' ? { identitytoken: secret } : { username, password: secret }
}

/** The engine wants the URL alphabet, with padding. */
function encode(credentials: object): string {
  return Buffer.from(JSON.stringify(credentials)).toString('base64').replaceAll('+', '-').replaceAll('/', '_')
}
