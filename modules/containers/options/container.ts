import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, type Param } from '../../../shared/data/params/params.ts'
import { anything, flag, integer, number, text, type ValueType } from '../../../shared/data/params/types.ts'
import { DEFAULT_TIMEOUT_SECONDS } from '../engine/api.ts'
import { type Fields, fieldsOf, itemsOf, type Json } from '../engine/shapes.ts'
import * as forms from './container-forms.ts'
import {
  absolutePath,
  aliasParams,
  apiFields,
  byteCount,
  commandWords,
  joinedPairs,
  labels,
  perDevice,
  requireAddresses,
  settings,
  withoutAliases,
  words,
} from './forms.ts'
import { exposedPorts, portBindings } from './ports.ts'

/** What a container is created with, in the API's terms. */
export interface ContainerSpec {
  readonly Config: Fields
  readonly HostConfig: Fields
  readonly platform?: string
}

/** By Salt's name: the API's field, and how the option is written. */
type Table = Readonly<Record<string, readonly [field: string, type: ValueType<Json>]>>

const CONFIG: Table = {
  command: ['Cmd', commandWords],
  domainname: ['Domainname', text],
  entrypoint: ['Entrypoint', commandWords],
  environment: ['Env', joinedPairs('=')],
  healthcheck: ['Healthcheck', forms.healthcheck],
  hostname: ['Hostname', text],
  labels: ['Labels', labels],
  mac_address: ['MacAddress', text],
  network_disabled: ['NetworkDisabled', flag],
  stdin_open: ['OpenStdin', flag],
  stop_signal: ['StopSignal', text],
  stop_timeout: ['StopTimeout', integer],
  tty: ['Tty', flag],
  user: ['User', forms.user],
  working_dir: ['WorkingDir', absolutePath],
}

const HOST_CONFIG: Table = {
  auto_remove: ['AutoRemove', flag],
  binds: ['Binds', forms.binds],
  blkio_weight: ['BlkioWeight', integer],
  blkio_weight_device: ['BlkioWeightDevice', perDevice('Weight')],
  cap_add: ['CapAdd', words],
  cap_drop: ['CapDrop', words],
  cgroup_parent: ['CgroupParent', text],
  cgroupns: ['CgroupnsMode', text],
  cpu_period: ['CpuPeriod', integer],
  cpu_quota: ['CpuQuota', integer],
  cpu_rt_period: ['CpuRealtimePeriod', integer],
  cpu_rt_runtime: ['CpuRealtimeRuntime', integer],
  cpu_shares: ['CpuShares', integer],
  cpuset_cpus: ['CpusetCpus', text],
  cpuset_mems: ['CpusetMems', text],
  device_cgroup_rules: ['DeviceCgroupRules', words],
  device_read_bps: ['BlkioDeviceReadBps', perDevice('Rate', byteCount)],
  device_read_iops: ['BlkioDeviceReadIOps', perDevice('Rate')],
  device_requests: ['DeviceRequests', forms.apiObjects],
  device_write_bps: ['BlkioDeviceWriteBps', perDevice('Rate', byteCount)],
  device_write_iops: ['BlkioDeviceWriteIOps', perDevice('Rate')],
  devices: ['Devices', forms.devices],
  dns: ['Dns', words],
  dns_opt: ['DnsOptions', words],
  dns_search: ['DnsSearch', words],
  extra_hosts: ['ExtraHosts', joinedPairs(':')],
  group_add: ['GroupAdd', words],
  init: ['Init', flag],
  ipc_mode: ['IpcMode', text],
  isolation: ['Isolation', text],
  kernel_memory: ['KernelMemory', byteCount],
  links: ['Links', joinedPairs(':', (name) => name)],
  log_config: ['LogConfig', forms.logConfig],
  mem_limit: ['Memory', byteCount],
  mem_reservation: ['MemoryReservation', byteCount],
  mem_swappiness: ['MemorySwappiness', integer],
  memswap_limit: ['MemorySwap', byteCount],
  mounts: ['Mounts', forms.apiObjects],
  nano_cpus: ['NanoCpus', integer],
  network_mode: ['NetworkMode', text],
  oom_kill_disable: ['OomKillDisable', flag],
  oom_score_adj: ['OomScoreAdj', integer],
  pid_mode: ['PidMode', text],
  pids_limit: ['PidsLimit', integer],
  port_bindings: ['PortBindings', portBindings],
  privileged: ['Privileged', flag],
  publish_all_ports: ['PublishAllPorts', flag],
  read_only: ['ReadonlyRootfs', flag],
  restart_policy: ['RestartPolicy', forms.restartPolicy],
  runtime: ['Runtime', text],
  security_opt: ['SecurityOpt', words],
  shm_size: ['ShmSize', byteCount],
  storage_opt: ['StorageOpt', settings],
  sysctls: ['Sysctls', settings],
  tmpfs: ['Tmpfs', forms.tmpfs],
  ulimits: ['Ulimits', forms.ulimits],
  userns_mode: ['UsernsMode', text],
  uts_mode: ['UTSMode', text],
  volume_driver: ['VolumeDriver', text],
  volumes_from: ['VolumesFrom', words],
}

/** The API's fields that options can set. */
export const SPEC_FIELDS = {
  Config: [...Object.values(CONFIG).map(([field]) => field), 'ExposedPorts', 'Volumes'],
  HostConfig: Object.values(HOST_CONFIG).map(([field]) => field),
}

const ALIASES = {
  cmd: 'command',
  cpuset: 'cpuset_cpus',
  dns_option: 'dns_opt',
  env: 'environment',
  expose: 'ports',
  interactive: 'stdin_open',
  ipc: 'ipc_mode',
  label: 'labels',
  memory: 'mem_limit',
  memory_swap: 'memswap_limit',
  publish: 'port_bindings',
  publish_all: 'publish_all_ports',
  restart: 'restart_policy',
  rm: 'auto_remove',
  security_opts: 'security_opt',
  sysctl: 'sysctls',
  ulimit: 'ulimits',
  user_ns_mode: 'userns_mode',
  volume: 'volumes',
  workdir: 'working_dir',
}

export const CLIENT_TIMEOUT = defaulted(number, DEFAULT_TIMEOUT_SECONDS, 'Seconds for which the engine may be silent.')

export const TRANSLATION_PARAMS = {
  skip_translate: optional(anything, "Has no effect: options are read both in Salt's forms and in the engine's."),
  ignore_collisions: defaulted(flag, false, 'Where an option and its alias are both given, takes the option.'),
  validate_ip_addrs: defaulted(flag, true, 'Refuses what should be an IP address and is not.'),
  client_timeout: CLIENT_TIMEOUT,
}

function paramsOf(section: string, table: Table): Record<never, Param> {
  const params = Object.entries(table).map(([name, [field, type]]) => [
    name,
    optional(type, `\`${section}.${field}\`.`),
  ])
  return Object.fromEntries(params)
}

const OPTIONS = {
  ...paramsOf('Config', CONFIG),
  ...paramsOf('HostConfig', HOST_CONFIG),
  ports: optional(exposedPorts, 'Ports to expose, besides those that are bound.'),
  volumes: optional(forms.volumePaths, 'Paths that get an anonymous volume.'),
  log_driver: optional(text, "The logging driver; by default the engine's."),
  log_opt: optional(settings, 'Its options.'),
  detach: optional(flag, 'With `stdin_open`, keeps the input open after a client has left.'),
  platform: optional(text, 'Such as `linux/arm64`.'),
  host_config: optional(apiFields, "More of the API's `HostConfig`, which wins over other options."),
}

export const CONTAINER_PARAMS = { ...TRANSLATION_PARAMS, ...OPTIONS, ...aliasParams(OPTIONS, ALIASES) }
export type ContainerArgs = Args<typeof CONTAINER_PARAMS>

export const UNSUPPORTED_CONTAINER_OPTIONS = ['lxc_conf', 'cpu_group', 'init_path', 'networking_config']

export function containerSpec(given: ContainerArgs): ContainerSpec {
  const args = withoutAliases(given, ALIASES)
  const { log_driver, log_opt, detach = false } = args
  const HostConfig: Fields = {
    ...((log_driver ?? log_opt) !== undefined && { LogConfig: { Type: log_driver ?? '', Config: log_opt ?? {} } }),
    ...fieldsFrom(args, HOST_CONFIG),
    ...args.host_config,
  }
  const config = fieldsFrom(args, CONFIG)
  const Config: Fields = {
    ...config,
    ExposedPorts: setOf([...(args.ports ?? []), ...Object.keys(fieldsOf(HostConfig.PortBindings))]),
    Volumes: setOf(args.volumes ?? []),
    StdinOnce: config.OpenStdin === true && !detach,
  }
  if (HostConfig.PublishAllPorts && Object.keys(fieldsOf(HostConfig.PortBindings)).length > 0)
    throw new BrineError('invalid', 'port_bindings cannot be used with publish_all_ports')
  if (Config.Hostname && HostConfig.NetworkMode === 'host')
    throw new BrineError('invalid', 'hostname cannot be used when network_mode is host')
  if (args.validate_ip_addrs) checkAddresses(HostConfig)
  return { Config, HostConfig, platform: args.platform }
}

/** Each argument in a table was read with the type that the table gives it. */
function fieldsFrom(args: Readonly<Record<string, unknown>>, table: Table): Fields {
  const given = Object.entries(table).filter(([name]) => args[name] !== undefined)
  return Object.fromEntries(given.map(([name, [field]]) => [field, args[name] as Json]))
}

function setOf(names: readonly string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, {}]))
}

function checkAddresses({ Dns, ExtraHosts, PortBindings }: Fields): void {
  requireAddresses('dns', itemsOf(Dns).map(String))
  const hosts = itemsOf(ExtraHosts).map((entry) => String(entry).replace(/^[^:]*:/, ''))
  requireAddresses(
    'extra_hosts',
    hosts.filter((address) => address !== 'host-gateway'),
  )
  const bindings = Object.values(fieldsOf(PortBindings)).flatMap(itemsOf)
  requireAddresses('port_bindings', bindings.map((binding) => String(fieldsOf(binding).HostIp ?? '')).filter(Boolean))
}
