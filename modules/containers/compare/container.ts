// Compares a container with what it would be if it were created now, without creating one.

import { constants } from 'node:os'
import { posix } from 'node:path'
import { type Container, type Fields, fieldsOf, type Image, itemsOf, type Json } from '../engine/shapes.ts'
import { type ContainerSpec, SPEC_FIELDS } from '../options/container.ts'
import { noteGiven, ownLabels, wasGiven } from './given-options.ts'
import { type Differences, difference, entriesOf, isEmpty, isSame, nonEmpty, unordered } from './values.ts'

const SECTIONS = ['Config', 'HostConfig'] as const
type Section = (typeof SECTIONS)[number]
type Configuration = Pick<Container, Section>
export type ContainerDifferences = Record<string, Differences>

/** Fields whose default is the engine's to choose, and so unknown here. */
const ENGINE_DEFAULTS = new Set(
  `Hostname MacAddress StopTimeout CgroupParent CgroupnsMode Init IpcMode Isolation LogConfig MemorySwap MemorySwappiness
  OomScoreAdj PidsLimit Runtime ShmSize Ulimits`.split(/\s+/),
)

/** Options that a bind or a tmpfs has unless it says otherwise. */
const USUAL_MOUNT_OPTIONS = ['rw', 'rprivate', 'rbind', 'nosuid', 'nodev', 'tmpcopyup']
const PODMAN_VARIABLES = /^(PATH|TERM|HOME|HOSTNAME|container)=/
const PODMAN_TMPFS = ['/run', '/tmp', '/var/tmp']
const ANONYMOUS_VOLUME = /^[\da-f]{64}:/

type Normalise = (value: Json | undefined) => Json | undefined

const asSet =
  (each: (item: Json) => Json = (item) => item): Normalise =>
  (value) =>
    unordered(itemsOf(value).map(each))
const unless =
  (...usual: string[]): Normalise =>
  (value) =>
    usual.includes(String(value)) ? undefined : value
const capabilities = asSet((name) => String(name).toUpperCase().replace(/^CAP_/, ''))
const keys: Normalise = (value) => Object.keys(fieldsOf(value)).sort()

/** Each gives one form for all the ways in which a value may be asked for or reported. */
const NORMAL_FORMS: Readonly<Record<string, Normalise>> = {
  Binds: asSet((bind) => {
    const [source = '', target = '', options = ''] = String(bind).split(':')
    return [cleanPath(source), cleanPath(target), ...mountOptions(options)]
  }),
  CapAdd: capabilities,
  CapDrop: capabilities,
  Devices: asSet((device) => ({
    ...fieldsOf(device),
    CgroupPermissions: unless('rwm')(fieldsOf(device).CgroupPermissions),
  })),
  Entrypoint: (value) => (isSame(value, ['']) ? [] : value),
  Env: asSet(),
  ExposedPorts: keys,
  ExtraHosts: asSet(),
  GroupAdd: asSet(),
  Labels: entriesOf,
  // The engine turns `db:alias` into `/db:/web/alias`.
  Links: asSet((link) => String(link).replace(/^\/|(?<=:)\/.*\//g, '')),
  MemorySwappiness: (value) => String(value ?? ''),
  Mounts: asSet(),
  NetworkMode: unless('default', 'bridge'),
  PidMode: unless('private'),
  PortBindings: (value) =>
    unordered(
      Object.entries(fieldsOf(value)).flatMap(([port, bindings]) =>
        itemsOf(bindings).map((binding) => [port, binding]),
      ),
    ),
  RestartPolicy: (value) => ({ ...fieldsOf(value), Name: unless('no')(fieldsOf(value).Name) }),
  SecurityOpt: asSet(),
  StopSignal: (value) => {
    const name = String(value || 'TERM').toUpperCase()
    return (
      Object.entries(constants.signals)
        .find(([each]) => [name, `SIG${name}`].includes(each))?.[1]
        .toString() ?? name
    )
  },
  Tmpfs: (value) =>
    unordered(Object.entries(fieldsOf(value)).map(([path, how]) => [path, ...mountOptions(String(how))])),
  Ulimits: asSet((limit) => ({ ...fieldsOf(limit), Name: ulimitName(limit) })),
  UTSMode: unless('private'),
  Volumes: (value) => unordered(Object.keys(fieldsOf(value)).map(cleanPath)),
  WorkingDir: (value) => cleanPath(String(value || '/')),
}

function cleanPath(path: string): string {
  return posix.normalize(path).replace(/(?<=.)\/$/, '')
}

function mountOptions(options: string): string[] {
  return options
    .split(',')
    .filter((option) => option !== '' && !USUAL_MOUNT_OPTIONS.includes(option))
    .sort()
}

function ulimitName(limit: Json): string {
  return String(fieldsOf(limit).Name)
    .toLowerCase()
    .replace(/^rlimit_/, '')
}

function variableName(entry: Json): string {
  return String(entry).replace(/=.*/s, '')
}

function agree(field: string, first: Json | undefined, second: Json | undefined): boolean {
  const normalise = NORMAL_FORMS[field] ?? ((value) => value)
  return isSame(normalise(first), normalise(second))
}

/** The spec to create a container with. `others` are more names for `wasGiven` to find. */
export function withOptionsLabel(spec: ContainerSpec, others: readonly string[]): ContainerSpec {
  const given = SECTIONS.flatMap((section) => Object.keys(spec[section])).filter((field) => ENGINE_DEFAULTS.has(field))
  const limits = itemsOf(spec.HostConfig.Ulimits).map((limit) => `Ulimits.${ulimitName(limit)}`)
  const logging = Object.keys(fieldsOf(fieldsOf(spec.HostConfig.LogConfig).Config)).map((key) => `LogConfig.${key}`)
  return { ...spec, Config: noteGiven(spec.Config, [...given, ...limits, ...logging, ...others]) }
}

/** What the engine makes of a spec and its image. */
function expected({ Config, HostConfig }: ContainerSpec, image: Image): Configuration {
  const inherited = image.Config ?? {}
  const merged = (field: string): Fields => ({ ...fieldsOf(inherited[field]), ...fieldsOf(Config[field]) })
  const variables = [...itemsOf(inherited.Env), ...itemsOf(Config.Env)].map(
    (entry) => [variableName(entry), entry] as const,
  )
  const check = Object.entries(fieldsOf(Config.Healthcheck)).filter(([, value]) => !isEmpty(value))
  return {
    HostConfig,
    Config: {
      ...Config,
      Cmd: isEmpty(Config.Cmd) && isEmpty(Config.Entrypoint) ? inherited.Cmd : Config.Cmd,
      Entrypoint: Config.Entrypoint ?? inherited.Entrypoint,
      Env: [...new Map(variables).values()].sort(),
      ExposedPorts: merged('ExposedPorts'),
      Healthcheck: { ...fieldsOf(inherited.Healthcheck), ...Object.fromEntries(check) },
      Labels: ownLabels(merged('Labels')),
      StopSignal: Config.StopSignal || inherited.StopSignal,
      User: Config.User || inherited.User,
      Volumes: withoutKeys(merged('Volumes'), boundPaths(HostConfig)),
      WorkingDir: Config.WorkingDir || inherited.WorkingDir,
    },
  }
}

/** A container's configuration, less what the engine added that `wanted` has no say in. */
function observed(container: Container, wanted: Configuration, isPodman: boolean): Configuration {
  const { Config, HostConfig } = container
  const binds = itemsOf(HostConfig.Binds).map(String)
  // Podman lists anonymous volumes among the binds.
  const anonymous = binds.filter((bind) => isPodman && ANONYMOUS_VOLUME.test(bind))
  const volumes = {
    ...fieldsOf(Config.Volumes),
    ...Object.fromEntries(anonymous.map((bind) => [bind.split(':')[1], {}])),
  }
  const Binds = binds.filter((bind) => !anonymous.includes(bind))
  const variables = new Set(itemsOf(wanted.Config.Env).map(variableName))
  const limits = new Set(itemsOf(wanted.HostConfig.Ulimits).map(ulimitName))
  const [log, wantedLog] = [fieldsOf(HostConfig.LogConfig), fieldsOf(wanted.HostConfig.LogConfig)]
  const logOptions = Object.entries(fieldsOf(log.Config)).filter(
    ([key]) => key in fieldsOf(wantedLog.Config) || wasGiven(container.Config, `LogConfig.${key}`),
  )
  const scratchPaths = isPodman && HostConfig.ReadonlyRootfs ? PODMAN_TMPFS : []
  // Docker turns SELinux's labels off for these.
  const isUnconfined = HostConfig.Privileged === true || [HostConfig.IpcMode, HostConfig.PidMode].includes('host')
  // Podman calls the mode of every named network `bridge`.
  const mode = String(wanted.HostConfig.NetworkMode)
  const isInMode = isPodman && HostConfig.NetworkMode === 'bridge' && mode in (container.NetworkSettings.Networks ?? {})
  return {
    Config: {
      ...Config,
      Env: itemsOf(Config.Env)
        .filter((entry) => !isPodman || !PODMAN_VARIABLES.test(String(entry)) || variables.has(variableName(entry)))
        .sort(),
      Labels: ownLabels(Config.Labels),
      Volumes: withoutKeys(volumes, boundPaths({ ...HostConfig, Binds })),
    },
    HostConfig: {
      ...HostConfig,
      Binds,
      LogConfig: { Type: wantedLog.Type === '' ? '' : log.Type, Config: Object.fromEntries(logOptions) },
      NetworkMode: isInMode ? mode : HostConfig.NetworkMode,
      SecurityOpt: itemsOf(HostConfig.SecurityOpt).filter(
        (option) =>
          !(isUnconfined && option === 'label=disable') || itemsOf(wanted.HostConfig.SecurityOpt).includes(option),
      ),
      Tmpfs: withoutKeys(
        fieldsOf(HostConfig.Tmpfs),
        scratchPaths.filter((path) => !(path in fieldsOf(wanted.HostConfig.Tmpfs))),
      ),
      Ulimits: itemsOf(HostConfig.Ulimits).filter(
        (limit) => limits.has(ulimitName(limit)) || wasGiven(container.Config, `Ulimits.${ulimitName(limit)}`),
      ),
    },
  }
}

/** Salt lists these under `Volumes` too, which has no effect. */
function boundPaths({ Binds }: Fields): string[] {
  return itemsOf(Binds).flatMap((bind) => {
    const target = String(bind).split(':')[1] ?? ''
    return [target, cleanPath(target)]
  })
}

function withoutKeys(fields: Fields, unwanted: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !unwanted.includes(key)))
}

export function containerDifferences(
  container: Container,
  spec: ContainerSpec,
  image: Image,
  isPodman: boolean,
): ContainerDifferences {
  const wanted = expected(spec, image)
  const actual = observed(container, wanted, isPodman)
  function within(section: Section): Differences {
    const [has, wants] = [actual[section], wanted[section]]
    const fields = new Set([...SPEC_FIELDS[section], ...(section === 'HostConfig' ? Object.keys(wants) : [])])
    const differing = [...fields].filter((field) =>
      wants[field] === undefined && ENGINE_DEFAULTS.has(field)
        ? wasGiven(container.Config, field)
        : !agree(field, has[field], wants[field]),
    )
    return Object.fromEntries(differing.map((field) => [field, difference(has[field], wants[field])]))
  }
  return nonEmpty({ Config: within('Config'), HostConfig: within('HostConfig') })
}

/**
 * Whether a container that was just created from the spec is any closer to it than the old one. It is not where the engine
 * drops or rewrites an option, as it does with a limit that the kernel lacks.
 */
export function isImprovement(ofOld: ContainerDifferences, ofNew: ContainerDifferences): boolean {
  return SECTIONS.some((section) =>
    Object.entries(ofOld[section] ?? {}).some(([field, { old }]) => {
      const remaining = ofNew[section]?.[field]
      return remaining === undefined || !agree(field, old, remaining.old)
    }),
  )
}

/** All that differs between two existing containers. */
export function differencesBetween(
  first: Container,
  second: Container,
  ignored: readonly string[],
): ContainerDifferences {
  function within(section: Section): Differences {
    const [old, other] = [first[section], second[section]]
    const fields = Object.keys({ ...old, ...other }).filter((field) => !ignored.includes(field))
    const differing = fields.filter((field) =>
      field === 'Image' ? first.Image !== second.Image : !agree(field, old[field], other[field]),
    )
    return Object.fromEntries(differing.map((field) => [field, difference(old[field], other[field])]))
  }
  return nonEmpty({ Config: within('Config'), HostConfig: within('HostConfig') })
}
