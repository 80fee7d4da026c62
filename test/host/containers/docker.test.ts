import { chmodSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { until } from '../../support/fleet.ts'
import { localMinion } from '../../support/local.ts'
import { scratch } from '../../support/scratch.ts'
import { REGISTRY, startEngine } from './engine.ts'

let engine: Awaited<ReturnType<typeof startEngine>>
beforeAll(async () => {
  engine = await startEngine()
})
afterEach(async () => {
  for (const { Id } of await engine.get('/containers/json?all=true')) {
    await (await engine.ask(`/containers/${Id}/kill`, 'POST')).dump()
    await (await engine.ask(`/containers/${Id}?force=true&v=true`, 'DELETE')).dump()
  }
})
afterAll(() => engine?.stop())

const NEW_ID = { unknowable: [['container_id', 'added']] }
const IDLE = { image: 'base', command: 'sleep 1000', shutdown_timeout: 0 }

/** A minion that uses the engine, which has the image `base`. */
async function host(pillar = {}, states = {}) {
  const minion = localMinion({
    config: { 'docker.url': engine.url },
    pillar: { 'a.sls': JSON.stringify(pillar) },
    states,
  })
  const call = async (fun, positional = [], named = {}) => (await minion.run(`docker.${fun}`, positional, named)).plain
  function state(fun, args, others = {}) {
    const high = { ...others, subject: { [fun]: Object.entries(args).map(([key, value]) => ({ [key]: value })) } }
    const apply = async ({ test }) => {
      const { plain } = await minion.run('state.high', [high], { test })
      return Object.values(plain).find((result) => result.__id__ === 'subject') ?? plain
    }
    return {
      state: fun,
      apply,
      snapshot: engine.snapshot,
      real: () => apply({ test: false }),
      dry: () => apply({ test: true }),
    }
  }
  if (!(await call('resolve_image_id', ['base']))) await call('import', [engine.rootfs, 'base'])
  return { call, state, running: (args, others?) => state('docker_container.running', { ...IDLE, ...args }, others) }
}

const inspect = (name) => engine.get(`/containers/${name}/json`)

test('a container is created, left alone, and replaced when its image changes', async () => {
  const { call, running, state } = await host()
  await call('tag', ['base', 'app'])
  const web = running({ name: 'web', image: 'app' })
  const created = await expectChange(web, NEW_ID)
  const first = await inspect('web')
  expect(created.changes).toEqual({ container_id: { added: first.Id }, state: { old: null, new: 'running' } })

  const { Id: image } = await call('import', [engine.rootfs, 'app'])
  const replaced = await expectChange(web, NEW_ID)
  const second = await inspect('web')
  expect(replaced.changes).toEqual({
    container_id: { removed: [first.Id], added: second.Id },
    image: { old: first.Image, new: image },
  })
  expect(second).toMatchObject({ Image: image, State: { Running: true } })
  expect(await call('list_containers', [], { all: true })).toEqual(['web'])

  await expectRefusal(state('docker_container.absent', { name: 'web' }))
  await expectChange(state('docker_container.stopped', { name: 'web', shutdown_timeout: 0 }))
  await expectNoChange(running({ name: 'web', image: 'app', start: false }))
  expect((await expectChange(web)).changes).toEqual({ state: { old: 'stopped', new: 'running' } })
  // The engine would take this name for the start of the container's id.
  await expectNoChange(state('docker_container.absent', { name: second.Id.slice(0, 2), force: true }))
  await expectChange(state('docker_container.absent', { name: 'web', force: true }))
  await expectRefusal(state('docker_container.stopped', { name: 'web' }))
})

test('options reach the engine, and only a change to one replaces the container', async () => {
  const { call, running } = await host({ db_password: 'marker-in-environment' })
  const data = join(scratch({ 'data/file': 'bound' }), 'data')
  const options = {
    name: 'full',
    entrypoint: ['sh', '-c', 'sleep 1000'],
    command: ['name'],
    environment: [{ WORD: 'marker-in-environment' }, 'N=1'],
    binds: `${data}:/data:ro,named:/named`,
    volumes: '/anonymous',
    port_bindings: ['127.0.0.1:8080:80', '5000-5001:6000-6001/udp'],
    ports: 9000,
    labels: ['bare', { role: 'web' }],
    restart_policy: 'on-failure:3',
    ulimits: 'nofile=100:200,nproc=100',
    cap_add: 'NET_ADMIN',
    dns: '192.0.2.1',
    extra_hosts: [{ db: '192.0.2.2' }],
    tmpfs: { '/scratch': 'size=1m' },
    hostname: 'inside',
    user: 1000,
    working_dir: '/bin',
    stop_signal: 'SIGKILL',
    shm_size: '32m',
    read_only: true,
  }
  await expectChange(running(options), NEW_ID)
  expect(
    await call('run_all', ['full', "sh -c 'echo $N $HOSTNAME $PWD $(ulimit -n); cat /data/file >&2; exit 3'"]),
  ).toEqual({
    retcode: 3,
    stdout: '1 inside /bin 100',
    stderr: 'bound',
  })
  expect(await call('port', ['full', 80])).toEqual({ '80/tcp': [{ HostIp: '127.0.0.1', HostPort: '8080' }] })

  for (const [change, section, field] of [
    [{ environment: { N: 1 } }, 'Config', 'Env'],
    [{ port_bindings: '8080:80', ports: '9000,6000-6001/udp' }, 'HostConfig', 'PortBindings'],
    [{ binds: `${data}:/data,named:/named` }, 'HostConfig', 'Binds'],
    [{ labels: { role: 'web' } }, 'Config', 'Labels'],
    [{ shm_size: null }, 'HostConfig', 'ShmSize'],
    [{ cap_add: null }, 'HostConfig', 'CapAdd'],
  ]) {
    const { changes } = await running({ ...options, ...change }).dry()
    expect(changes.container).toEqual({ [section]: { [field]: expect.anything() } })
  }
  const { changes } = await expectChange(running({ ...options, environment: 'N=2' }), NEW_ID)
  expect(changes.container.Config.Env).toEqual({ old: ['N=1', `WORD=${MASK}`], new: ['N=2'] })
})

test('a container that Salt created is left alone', async () => {
  const { running } = await host()
  const HostConfig = {
    NetworkMode: 'default',
    Binds: [`${scratch()}:/data:rw`],
    PortBindings: { '80/tcp': [{ HostIp: '', HostPort: '81' }] },
  }
  const body = {
    Image: 'base',
    Cmd: ['sleep', '1000'],
    AttachStdout: true,
    Env: ['A=b'],
    ExposedPorts: { '80/tcp': {} },
    Volumes: { '/data': {} },
    HostConfig,
  }
  await (await engine.ask('/containers/create?name=older', 'POST', body)).dump()
  await expectNoChange(
    running({ name: 'older', start: false, env: 'A=b', publish: '81:80', binds: HostConfig.Binds[0].slice(0, -3) }),
  )
})

test('an option that the engine drops does not have the container replaced on every run', async () => {
  const { call, running } = await host()
  const subject = running({ name: 'dropped', network_mode: 'none', domainname: 'example.org' })
  const { changes } = await subject.real()
  expect((await inspect('dropped')).Config.Domainname).toBe('')
  expect(await subject.real()).toEqual(expect.objectContaining({ result: true, changes: {} }))
  expect(await call('ps', [], { all: true })).toEqual({ [changes.container_id.added]: expect.anything() })
})

test('a new container that cannot start leaves the old one running', async () => {
  const { call, running } = await host()
  const args = { name: 'kept', network_mode: 'none' }
  const { changes } = await running(args).real()
  const failed = await running({ ...args, command: '/missing' }).real()
  expect(failed).toMatchObject({ result: false, comment: expect.stringContaining('The old container was put back') })
  expect(await call('ps', [], { all: true })).toEqual({
    [changes.container_id.added]: expect.objectContaining({ Names: ['/kept'], State: 'running' }),
  })
  expect(await call('rm', ['kept'], { stop: true, timeout: 0 })).toEqual([changes.container_id.added])
})

test('watch replaces a container, or sends it a signal', async () => {
  const { running } = await host()
  const out = scratch()
  const cause = { cause: { 'test.succeed_with_changes': [] } }
  const command = ['sh', '-c', 'trap "echo > /out/hup" HUP; echo > /out/ready; while :; do sleep 1 & wait; done']
  const args = { name: 'watching', command, binds: `${out}:/out`, network_mode: 'none', auto_remove: true }
  await running(args).real()
  await until('the trap to be set', async () => existsSync(join(out, 'ready')))
  const watching = (more) => running({ ...args, watch: [{ test: 'cause' }], ...more }, cause)
  const signalled = await expectChange(watching({ watch_action: 'SIGHUP' }), {
    repeats: 'it watches',
    invisible: 'a signal',
  })
  expect(signalled.changes).toEqual({ signal: 'SIGHUP' })
  await until('the signal to arrive', async () => existsSync(join(out, 'hup')))
  expect((await expectChange(watching({}), { ...NEW_ID, repeats: 'it watches' })).changes).toMatchObject({
    forced_update: true,
  })
})

test('docker_container.run reports the output and status of a container', async () => {
  const { call, state } = await host()
  const args = { name: 'job', image: 'base', network_mode: 'none', command: ['sh', '-c', 'echo done; exit 3'] }
  const terms = { unknowable: ['Id', 'Logs', 'ExitCode', 'Warnings'], repeats: 'it runs' }
  const ran = await expectChange(state('docker_container.run', args), { ...terms, fails: 'its status' })
  expect(ran.changes).toMatchObject({ Logs: 'done\n', ExitCode: 3 })
  await expectRefusal(state('docker_container.run', args))
  const again = await expectChange(
    state('docker_container.run', { ...args, replace: true, rm: true, failhard: false }),
    terms,
  )
  expect(again.changes).toMatchObject({ Replaces: [ran.changes.Id], Logs: 'done\n' })
  expect(await call('exists', ['job'])).toBe(false)
})

test("a container's networks change in place, and a network keeps its containers when it is replaced", async () => {
  const { call, state, running } = await host()
  const network = (args) => state('docker_network.present', { name: 'inner', subnet: '10.77.0.0/24', ...args })
  const member = (networks) => running({ name: 'member', networks })
  await expectRefusal(member(['inner']))
  await expectChange(network({}))
  await expectChange(member([{ inner: [{ aliases: 'a,b' }] }]), NEW_ID)
  const fixed = member([{ inner: [{ aliases: ['a'] }, { ipv4_address: '10.77.0.9' }] }])
  expect(Object.keys((await expectChange(fixed)).changes)).toEqual(['container'])
  expect((await inspect('member')).NetworkSettings.Networks).toEqual({
    inner: expect.objectContaining({ IPAddress: '10.77.0.9' }),
  })

  const replaced = await expectChange(network({ labels: 'tier=back' }))
  expect(replaced.changes).toEqual({
    inner: { Labels: { old: {}, new: { tier: 'back' } } },
    recreated: true,
    reconnected: ['member'],
  })
  expect((await inspect('member')).NetworkSettings.Networks.inner.Aliases).toContain('a')
  expect(await network({ driver: 'missing' }).real()).toMatchObject({
    result: false,
    comment: expect.stringContaining('was put back'),
  })
  expect(await call('connected', ['inner'])).toEqual(['member'])

  expect(
    (await expectChange(state('docker_network.present', { name: 'outer', containers: ['member'] }))).changes,
  ).toEqual({ created: true, connected: ['member'] })
  expect((await expectChange(state('docker_network.absent', { name: 'outer' }))).changes).toEqual({
    disconnected: ['member'],
    removed: true,
  })
})

test('options of a network that the engine does not report are still compared', async () => {
  const { state } = await host()
  const options = {
    name: 'ranged',
    subnet: '10.78.0.0/24',
    ip_range: '10.78.0.128/25',
    driver_opts: 'com.docker.network.driver.mtu=1400',
  }
  await expectChange(state('docker_network.present', options))
  const other = state('docker_network.present', {
    ...options,
    ip_range: '10.78.0.0/25',
    driver_opts: 'com.docker.network.driver.mtu=1300',
  })
  expect(Object.keys((await other.dry()).changes.ranged)).toEqual(['Options', 'IPAM'])
})

test('a volume is created and removed', async () => {
  const { state } = await host()
  const volume = state('docker_volume.present', { name: 'data', driver: 'local' })
  expect((await expectChange(volume, { unknowable: ['created'] })).changes.created).toMatchObject({
    Name: 'data',
    Driver: 'local',
  })
  await expectRefusal(state('docker_volume.present', { name: 'data', driver: 'other' }))
  await expectNoChange(state('docker_volume.absent', { name: 'dat' }))
  await expectChange(state('docker_volume.absent', { name: 'data' }))
})

test('an image is built, loaded and removed', async () => {
  const context = scratch({
    Dockerfile: 'FROM base\nARG WORD\nENV WORD=$WORD\nCOPY . /app\nCMD ["ls", "/app"]\n',
    kept: '',
    'left.log': '',
    '.dockerignore': '*.log\n.*\nD*',
  })
  const { call, state } = await host()
  const built = state('docker_image.present', { name: 'built', tag: 1, build: context, buildargs: { WORD: 'given' } })
  await expectChange(built, { unknowable: ['Id', 'Image', 'Time_Elapsed'] })
  expect((await call('inspect_image', ['built:1'])).Config.Env).toContain('WORD=given')
  expect(await call('run_container', ['built:1'], { network_mode: 'none', rm: true })).toMatchObject({ Logs: 'kept\n' })

  const archive = join(scratch(), 'built.tar')
  writeFileSync(archive, await (await engine.ask('/images/built:1/get')).bytes())
  const loaded = { name: 'loaded', tag: 'v2', load: archive }
  await expectChange(state('docker_image.present', loaded), { unknowable: ['Layers', 'Path', 'Time_Elapsed'] })
  expect(await state('docker_image.present', { ...loaded, force: true }).real()).toEqual(
    expect.objectContaining({ result: true, changes: {} }),
  )
  await expectChange(state('docker_image.absent', { name: 'built:1' }), { unknowable: ['Layers', 'Tags', 'retcode'] })
  expect(await call('resolve_tag', ['loaded:v2'], { all: true })).toEqual(['docker.io/library/loaded:v2'])
})

test("images are pushed and pulled with pillar's credentials", async () => {
  const login = { username: 'ada', password: 'marker-registry' }
  const { call, state, running } = await host({ 'site-docker-registries': { [`https://${REGISTRY}/v2/`]: login } })
  const name = `${REGISTRY}/team/app`
  await call('import', [engine.rootfs, name, 'v1'])
  expect(await call('push', [`${name}:v1`])).toMatchObject({ retcode: 0 })
  await call('rmi', [`${name}:v1`])

  const image = { name, tag: 'v1' }
  const refused = await (await host()).state('docker_image.present', image).real()
  expect(refused).toMatchObject({
    result: false,
    comment: expect.stringMatching(/Failed to pull.*authentication required/),
  })
  await expectChange(state('docker_image.present', image), { unknowable: ['Layers', 'Time_Elapsed', 'retcode'] })
  await call('rmi', [`${name}:v1`])
  const pulling = running({ name: 'pulled', image: `${name}:v1`, network_mode: 'none' })
  await expectChange(pulling, { unknowable: [...NEW_ID.unknowable, 'image'] })
  expect(await call('restart', ['pulled', 0])).toMatchObject({ result: true, restarted: true })
  expect(await call('kill', ['pulled'])).toEqual({ result: true, state: { old: 'running', new: 'stopped' } })
  expect(await call('wait', ['pulled', true])).toMatchObject({ result: true, exit_status: 137 })
  expect((await call('prune', [], { containers: true })).containers.ContainersDeleted).toHaveLength(1)
})

test('a pull uses what `docker login` left, in its file or with a credential helper', async () => {
  const { call } = await host()
  const auths = { [REGISTRY]: { auth: Buffer.from('ada:marker-registry').toString('base64') } }
  const folder = scratch({
    'file/config.json': JSON.stringify({ auths }),
    'helper/config.json': JSON.stringify({ credHelpers: { [REGISTRY]: 'mock' } }),
    'docker-credential-mock': `#!/bin/sh\n[ "$1 $(cat)" = 'get ${REGISTRY}' ] && echo '{"Username": "ada", "Secret": "marker-registry"}'`,
  })
  chmodSync(join(folder, 'docker-credential-mock'), 0o755)
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`).stubEnv('DOCKER_CONFIG', join(folder, 'file'))
  await call('tag', ['base', `${REGISTRY}/saved`])
  expect(await call('push', [`${REGISTRY}/saved:latest`])).toMatchObject({ retcode: 0 })
  vi.stubEnv('DOCKER_CONFIG', folder)
  expect(await call('pull', [`${REGISTRY}/saved`])).toMatch(/authentication required/)
  vi.stubEnv('DOCKER_CONFIG', join(folder, 'helper'))
  expect(await call('pull', [`${REGISTRY}/saved`])).toMatchObject({ retcode: 0 })
})
