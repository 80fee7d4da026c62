import { expect, test } from 'vitest'
import { containerDifferences, withOptionsLabel } from '../../../../modules/containers/compare/container.ts'
import { endpointDifferences, networkDifferences } from '../../../../modules/containers/compare/network.ts'
import { route, splitOutput } from '../../../../modules/containers/engine/api.ts'
import { contextPaths } from '../../../../modules/containers/engine/build-context.ts'
import { registryOf, splitReference } from '../../../../modules/containers/engine/references.ts'
import { CONTAINER_PARAMS, containerSpec } from '../../../../modules/containers/options/container.ts'
import { NETWORK_PARAMS, networkSpec } from '../../../../modules/containers/options/network.ts'
import { bind } from '../../../../shared/data/params/bind.ts'
import { fromPlain } from '../../../../shared/data/values/convert.ts'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

const specOf = (options) => containerSpec(bind({ name: 'it', params: CONTAINER_PARAMS }, [], fromPlain(options)))
const networkOf = (options) => networkSpec(bind({ name: 'it', params: NETWORK_PARAMS }, [], fromPlain(options)))
const on = (HostPort, HostIp = '') => ({ HostIp, HostPort })

test.each([
  [
    'environment',
    ['A=1, B=x=y', ['A=1', 'B=x=y'], [{ A: 1 }, { B: 'x=y' }], { A: 1, B: 'x=y' }],
    'Env',
    ['A=1', 'B=x=y'],
  ],
  ['cmd', ["sleep '1 0'", ['sleep', '1 0']], 'Cmd', ['sleep', '1 0']],
  ['labels', ['a,b=1', ['a', { b: 1 }], { a: '', b: 1 }], 'Labels', { a: '', b: '1' }],
  [
    'expose',
    ['80,53-54/udp', [80, '53/UDP', [54, 'udp']]],
    'ExposedPorts',
    { '80/tcp': {}, '53/udp': {}, '54/udp': {} },
  ],
  [
    'binds',
    ['/a:/b:ro,z,v:/c:rw', { '/a': { bind: '/b', mode: 'ro,z' }, v: '/c' }],
    'Binds',
    ['/a:/b:ro,z', 'v:/c:rw'],
  ],
  [
    'publish',
    ['81:80,192.0.2.1::80,53/udp', { 80: [81, ['192.0.2.1']], '53/udp': null }],
    'PortBindings',
    { '80/tcp': [on('81'), on('', '192.0.2.1')], '53/udp': [on('')] },
  ],
  ['publish', ['[::1]:1-2:3-4'], 'PortBindings', { '3/tcp': [on('1', '::1')], '4/tcp': [on('2', '::1')] }],
  ['memory', ['1.5k', '1536', 1536, '1.5KB'], 'Memory', 1536],
  ['restart', [false, 'no', { Name: 'no' }], 'RestartPolicy', { Name: 'no', MaximumRetryCount: 0 }],
  [
    'ulimits',
    ['nofile=1:2', [{ name: 'nofile', soft: 1, hard: 2 }]],
    'Ulimits',
    [{ Name: 'nofile', Soft: 1, Hard: 2 }],
  ],
  [
    'device_read_bps',
    ['/dev/sda:1mb', [{ Path: '/dev/sda', Rate: 2 ** 20 }]],
    'BlkioDeviceReadBps',
    [{ Path: '/dev/sda', Rate: 2 ** 20 }],
  ],
  ['devices', ['/dev/a'], 'Devices', [{ PathOnHost: '/dev/a', PathInContainer: '/dev/a', CgroupPermissions: 'rwm' }]],
  [
    'extra_hosts',
    ['a:::1,b:host-gateway', [{ a: '::1' }, { b: 'host-gateway' }]],
    'ExtraHosts',
    ['a:::1', 'b:host-gateway'],
  ],
  ['log_opt', ['max-file=3', [{ 'max-file': 3 }]], 'LogConfig', { Type: '', Config: { 'max-file': '3' } }],
  [
    'healthcheck',
    [[{ test: 'true' }, { start_period: 5 }]],
    'Healthcheck',
    { Test: ['CMD-SHELL', 'true'], StartPeriod: 5 },
  ],
])('each form of %s gives the same request', (option, forms, field, wanted) => {
  for (const form of forms) {
    const { Config, HostConfig } = specOf({ [option]: form })
    expect({ ...Config, ...HostConfig }[field]).toEqual(wanted)
  }
})

test.each([
  [{ port_bindings: '1-3:1-2' }, /port_bindings/],
  [{ port_bindings: ':80' }, /port_bindings/],
  [{ ports: '1-99999999999' }, /ports/],
  [{ port_bindings: 'host:80:80' }, /not a valid IP address/],
  [{ environment: 'NO_VALUE' }, /key=value/],
  [{ volumes: 'relative' }, /absolute/],
  [{ restart_policy: 'always,no' }, /restart_policy/],
  [{ env: 'A=1', environment: 'A=2' }, /'env' is an alias for 'environment'/],
  [{ hostname: 'a', network_mode: 'host' }, /hostname cannot/],
])('%j is refused', (options, reason) => {
  expect(() => specOf(options)).toThrow(reason)
})

const IMAGE = {
  Config: {
    Env: ['PATH=/bin', 'A=1'],
    Cmd: ['serve'],
    Labels: { by: 'them' },
    ExposedPorts: { '80/tcp': {} },
    StopSignal: 'SIGQUIT',
  },
}

/** In Docker's way of reporting, which is not Podman's. */
const CONTAINER = {
  Id: '0123456789abcdef',
  Config: {
    ...IMAGE.Config,
    Hostname: '0123456789ab',
    Env: ['A=2', 'PATH=/bin'],
    Volumes: { '/b': {} },
    WorkingDir: '',
    Entrypoint: null,
  },
  HostConfig: {
    Binds: ['/a:/b'],
    Links: ['/db:/web/store'],
    CapAdd: ['CAP_SYS_TIME'],
    Privileged: true,
    SecurityOpt: ['label=disable'],
    LogConfig: { Type: 'json-file', Config: { 'max-size': '10m', tag: 'web' } },
    RestartPolicy: { Name: 'no', MaximumRetryCount: 0 },
    NetworkMode: 'bridge',
    Memory: 1024,
    MemorySwap: 2048,
    ShmSize: 2 ** 26,
    IpcMode: 'private',
  },
  NetworkSettings: { Networks: { inner: { Aliases: ['0123456789ab', 'a'], IPAMConfig: { IPv4Address: '10.0.0.9' } } } },
}
const OPTIONS = {
  env: 'A=2',
  binds: '/a/:/b:rw',
  links: 'db:store',
  cap_add: 'sys_time',
  privileged: true,
  log_opt: 'tag=web',
  memory: '1k',
}

function differing(options, container = CONTAINER) {
  const found = containerDifferences(container, specOf({ ...OPTIONS, ...options }), IMAGE, false)
  return Object.values(found).flatMap(Object.keys)
}

test('what the image and the engine add to a container is no difference, and all else is', () => {
  expect(differing({})).toEqual([])
  expect(differing({ env: null, entrypoint: 'sh' })).toEqual(['Cmd', 'Entrypoint', 'Env'])
  expect(differing({ privileged: null, memory: null })).toEqual(['Memory', 'Privileged'])
  expect(differing({ log_driver: 'journald', volumes: '/c' })).toEqual(['Volumes', 'LogConfig'])
  const { Labels } = withOptionsLabel(specOf({ log_opt: 'max-size=10m,tag=web', labels: 'by=them' }), []).Config
  expect(differing({}, { ...CONTAINER, Config: { ...CONTAINER.Config, Labels } })).toEqual(['LogConfig'])
})

test("a container's fixed address and aliases are compared", () => {
  const differences = (endpoint) => endpointDifferences(CONTAINER, new Map([['inner', endpoint]]), false)
  expect(differences({ Aliases: ['a'], IPAMConfig: { IPv4Address: '10.0.0.9' } })).toEqual({})
  expect(differences({})).toEqual({
    inner: { Aliases: { old: ['a'], new: null }, IPAMConfig: { old: { IPv4Address: '10.0.0.9' }, new: null } },
  })
})

test('a network differs only in what was asked for', () => {
  const Config = [{ Subnet: '10.0.0.0/24', Gateway: '10.0.0.1' }, { Subnet: 'fd00::/64' }]
  const network = {
    Driver: 'bridge',
    Scope: 'local',
    EnableIPv6: true,
    Options: { mtu: '1400' },
    IPAM: { Driver: 'default', Config },
  }
  const differences = (options) =>
    Object.keys(networkDifferences(network, networkOf({ ipv6: true, ...options }), false))
  expect(differences({})).toEqual([])
  expect(
    differences({ ipam_pools: [{ subnet: 'FD00:0::/64' }, { subnet: '10.0.0.0/24', gateway: '10.0.0.1' }] }),
  ).toEqual([])
  expect(differences({ subnet: '10.0.0.0/24', gateway: '10.0.0.2' })).toEqual(['IPAM'])
  expect(differences({ internal: true, driver_opts: 'mtu=1500' })).toEqual(['Internal', 'Options'])
  expect(() => networkOf({ gateway: '10.0.0.1' })).toThrow(/subnet is required/)
})

test.each([
  ['nginx', 'nginx', 'latest', 'https://index.docker.io/v1/'],
  ['docker.io/team/app:1', 'docker.io/team/app', '1', 'https://index.docker.io/v1/'],
  ['host:5000/app', 'host:5000/app', 'latest', 'host:5000'],
  ['example.org/app:1@sha256:00', 'example.org/app', 'sha256:00', 'example.org'],
])('the parts of the reference %s', (reference, repository, tag, registry) => {
  expect({ ...splitReference(reference), registry: registryOf(reference) }).toEqual({ repository, tag, registry })
})

test('a name stays within its place in a request', () => {
  expect(route`/images/${'team/a?b'}/json`).toBe('/images/team/a%3Fb/json')
  expect(() => route`/containers/${'../volumes/data'}`).toThrow(/cannot name/)
})

test("a terminal's output has no frames", () => {
  expect(splitOutput(Buffer.from('plain text\r\n')).stdout).toBe('plain text\r\n')
})

test('.dockerignore has anchored patterns and exceptions, however it is saved', () => {
  const files = ['Dockerfile', 'a.log', 'sub/a.log', 'sub/a.key', 'cache/x', 'cache/keep', 'v1', 'va']
  const rules = '\uFEFF*.log\r\n# note\r\n**/*.key\r\n/cache/\r\n!cache/keep\r\nv[0-9]\r\nDocker*'
  const folder = scratch({ ...Object.fromEntries(files.map((name) => [name, ''])), '.dockerignore': rules })
  expect(contextPaths(folder, 'Dockerfile')).toEqual([
    '.dockerignore',
    'Dockerfile',
    'cache/keep',
    'sub',
    'sub/a.log',
    'va',
  ])
})

test('without an engine a state fails, but a dry run allows that an earlier state may install one', async () => {
  const sls = 'first: test.succeed_with_changes\nweb: {docker_container.running: [image: app, require: [first]]}'
  const { run } = localMinion({ config: { 'docker.url': `unix://${scratch()}/none` }, states: { 'a.sls': sls } })
  const outcome = async (test) => Object.values((await run('state.apply', ['a'], { test })).plain)[1]
  expect(await outcome(false)).toMatchObject({
    result: false,
    comment: expect.stringContaining('cannot reach the container engine'),
  })
  expect(await outcome(true)).toMatchObject({ result: null })
})
