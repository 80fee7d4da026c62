import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, keywords, optional, required, rest } from '../../../shared/data/params/params.ts'
import { flag, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { Tuple } from '../../../shared/data/values/value.ts'
import { runTool } from '../../process/run-tool.ts'
import { engineAddress } from '../backend.ts'
import { configuredLogins } from '../engine/credentials.ts'
import type { Json } from '../engine/shapes.ts'
import { settings } from '../options/forms.ts'
import { ifExists } from '../reader.ts'
import { FILTERS, filtersOf, reading, writing } from './define.ts'

const VOLUME = required(nonEmptyText, "The volume's name.")
const LOGIN_TIMEOUT_MS = 120_000

export const version = reading('version', "Gives the engine's versions.", {}, async (_args, read) => {
  const versions = await read.get('/version')
  const numbers = (written: Json | undefined) =>
    new Tuple(/^[\d.]*\d/.exec(String(written))?.[0].split('.').map(Number) ?? [])
  return { ...versions, VersionInfo: numbers(versions.Version), ApiVersionInfo: numbers(versions.ApiVersion) }
})

export const info = reading('info', 'Describes the engine and its host.', {}, (_args, read) => read.get('/info'))

export const inspect = reading(
  'inspect',
  'Describes the container, or else the image, volume or network, of this name.',
  { name: required(nonEmptyText, 'A name or id.') },
  async ({ name }, read) => {
    const found =
      (await read.containerNamed(name)) ??
      (await ifExists(read.image(name))) ??
      (await read.volumeNamed(name)) ??
      (await read.networkNamed(name))
    if (found !== undefined) return found
    throw new BrineError('not_found', `Error 404: No such image/container/volume/network: ${name}`)
  },
)

export const volumes = reading(
  'volumes',
  'Describes the volumes, under `Volumes`.',
  { filters: FILTERS },
  ({ filters }, read) => read.get('/volumes', { query: { filters } }),
)

export const inspectVolume = reading(
  'inspect_volume',
  'Gives all that the engine knows of a volume.',
  { name: VOLUME },
  (args, read) => read.volume(args.name),
)

export const createVolume = writing(
  'create_volume',
  'Creates a volume.',
  {
    name: VOLUME,
    driver: optional(text, 'By default `local`.'),
    driver_opts: optional(settings, "The driver's options."),
  },
  (args, engine) => engine.volumes.create(args.name, args.driver, args.driver_opts),
)

export const removeVolume = writing(
  'remove_volume',
  'Removes a volume, with its data.',
  { name: VOLUME },
  (args, engine) => engine.volumes.remove(args.name).then(() => true),
)

const kind = (what: string) => defaulted(flag, false, `Removes ${what}.`)

export const prune = writing(
  'prune',
  'Removes what is not in use.',
  {
    containers: kind('stopped containers'),
    networks: kind('networks with no container'),
    images: kind('dangling images'),
    build: kind('the build cache'),
    volumes: kind('volumes with no container'),
    system: optional(flag, 'All of those but volumes. It is the default if none is named.'),
    filters: keywords("The engine's filters, such as `label` and `until`."),
  },
  async (args, engine) => {
    const kinds = ['containers', 'images', 'networks', 'build', 'volumes'] as const
    const system = args.system ?? !kinds.some((each) => args[each])
    // Podman has no build cache apart from its images.
    const exempt = (await engine.read.isPodman()) ? ['volumes', 'build'] : ['volumes']
    const removed = new Map<string, Plain>()
    for (const each of kinds)
      if (args[each] || (system && !exempt.includes(each)))
        removed.set(each, await engine.prune(each, filtersOf.read(args.filters)))
    return removed
  },
)

function sessionCommand(verb: 'login' | 'logout', summary: string) {
  const params = { registries: rest('Names under `docker-registries`; by default all. `hub` is Docker Hub.') }
  return writing(verb, summary, params, async ({ registries }, _engine, context) => {
    const logins = await configuredLogins(context)
    const env = { DOCKER_HOST: (await engineAddress(context)).url }
    const [Results, Errors]: [Map<string, boolean>, string[]] = [new Map(), []]
    for (const registry of registries.length > 0 ? registries.map(str) : logins.keys()) {
      const login = logins.get(registry)
      if (login === undefined) {
        Errors.push(`No match found for registry '${registry}'`)
        continue
      }
      const options = verb === 'login' ? [`--username=${login.username}`, '--password-stdin'] : []
      const server = registry.toLowerCase() === 'hub' ? [] : ['--', registry]
      const how = { env, stdin: verb === 'login' ? login.password : undefined, timeoutMs: LOGIN_TIMEOUT_MS }
      const { status, stdout, stderr } = await runTool(['docker', verb, ...options, ...server], how)
      Results.set(registry, status === 0)
      if (status !== 0) Errors.push((stderr || stdout).trim())
    }
    const retcode = Errors.length > 0 ? 1 : 0
    context.fail(retcode)
    return { retcode, Errors, Results }
  })
}

export const login = sessionCommand(
  'login',
  "Logs the `docker` command in to registries. Brine's own pulls do not need it.",
)
export const logout = sessionCommand('logout', 'Logs the `docker` command out of registries.')
