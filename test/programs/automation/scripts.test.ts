import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { readProcessStat } from '../../../shared/system/process/process-stat.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { collectEvents } from '../../support/salt.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'
import { resultOfScript, scriptEnvironment } from '../../support/scripts.ts'

const MASK = '**********'
const PILLAR = { 'top.sls': "base: {'*': [keys]}", 'keys.sls': 'password: correct-horse' }

const PRELUDE = `
import salt.client, salt.config, salt.runner, salt.wheel, salt.utils.event
opts = salt.config.master_config('/etc/salt/master')
local = salt.client.LocalClient()
def failure(call):
    try:
        return call()
    except Exception as error:
        return f'{type(error).__name__}: {error}'
`

const isRunning = (pid: number) => readProcessStat(pid)?.ended === false

test('a stand-alone script', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {}, web2: {} }, pillar: PILLAR })
  const script = (source: string) => resultOfScript(PRELUDE + source, master.folder)

  expect(
    await script(`
bus = salt.utils.event.get_event('master', opts['sock_dir'], opts['transport'], opts)
real = local.cmd('web1', 'pillar.get', ['password'])
heard = bus.get_event(tag='/ret/web1', match_type='endswith', wait=100)['return']
report = local.cmd('web1', 'state.single', ['test.configurable_test_state', 'x'], kwarg={'comment': real['web1']})
reports = [report['web1'], bus.get_event(tag='/ret/web1', match_type='endswith', wait=100)['return']]
result = [real, heard, [each['comment'] for one in reports for each in one.values()], bus.get_event(tag='no', no_block=True)]`),
    'gets real values from functions and their events, and masks in state reports',
  ).toEqual([{ web1: 'correct-horse' }, 'correct-horse', [MASK, MASK], null])

  const watched = await collectEvents(master, 'salt/run/*/ret')
  expect(
    await script(`
bus = salt.utils.event.get_master_event(opts)
tag = salt.runner.RunnerClient(opts).cmd_async({'fun': 'salt.execute', 'arg': ['web1', 'pillar.get', ['password']]})['tag']
result = bus.get_event(tag=tag + '/ret', wait=100)['return']`),
    "hears a background runner's result, which other listeners do not",
  ).toEqual({ web1: 'correct-horse' })
  expect((await until('the event', () => watched[0])).data).not.toHaveProperty('return')

  expect(
    await script(`
bus = salt.utils.event.get_master_event(opts)
tag = salt.runner.RunnerClient(opts).cmd_async({'fun': 'test.arg', 'arg': ['x ' * 750_000]})['tag']
result = sorted(set(bus.get_event(tag=tag + '/ret', wait=100)) - {'_id', '_stamp'})`),
    'hears of the end of a runner whose arguments are larger than an event',
  ).toEqual(['fun', 'jid', 'success', 'user'])

  const ledger = join(scratch(), 'ledger')
  expect(
    await script(`
import concurrent.futures, multiprocessing
for first in local.cmd_batch('*', 'cmd.run', ['echo ran >> ${ledger}'], batch=1):
    break
def echo(text): return local.cmd('web1', 'test.echo', [text])['web1']
with concurrent.futures.ThreadPoolExecutor() as threads, multiprocessing.get_context('fork').Pool(1) as forks:
    result = [first, list(threads.map(echo, 'abc')), forks.map(echo, 'd'), echo('e')]`),
    'stops a batch by leaving its loop, and shares a client between threads and forks',
  ).toEqual([{ web1: '' }, ['a', 'b', 'c'], ['d'], 'e'])
  expect(readFileSync(ledger, 'utf8')).toBe('ran\n')

  expect(
    await script(`
runner, wheel = salt.runner.RunnerClient(opts), salt.wheel.WheelClient(opts)
jid = runner.cmd_async({'fun': 'manage.up'})['jid']
result = [
    list(local.get_returns(jid, None).values()),
    wheel.cmd_sync({'fun': 'key.name_match', 'match': '*2'})['data']['return'],
    local.cmd(['web1', 'nobody'], 'test.ping', tgt_type='list'),
    failure(lambda: runner.cmd('manage.upp')),
    failure(lambda: local.cmd('*', 'test.ping', eauth='pam', username='ada', password='guess')),
    failure(lambda: local.cmd('*', 'test.ping', tgt_typ='list')),
    failure(lambda: local.cmd('*', 'cmd.run', 'ls')),
    failure(lambda: list(local.cmd_batch('*', 'test.ping', batch='0%'))),
    failure(lambda: salt.client.LocalClient('/nowhere/master')),
]`),
    'calls the master, and is told what it got wrong',
  ).toEqual([
    [['web1', 'web2']],
    { minions: ['web2'] },
    { web1: true, nobody: expect.stringContaining('Minion did not return') },
    expect.stringMatching(/^SaltRunnerError: .*manage\.up/),
    expect.stringMatching(/^AuthorizationError: a script acts as its own user/),
    expect.stringMatching(/^SaltInvocationError: .*tgt_typ/),
    'SaltInvocationError: arg must be a list of arguments',
    expect.stringMatching(/^SaltInvocationError: batch must be/),
    'SaltClientError: there is no configuration folder /nowhere',
  ])

  const fromMinion = await collectEvents(master, 'from/script')
  const roots = scratch({ 'top.sls': "base: {'*': [own]}", 'own.sls': 'password: local-secret' })
  expect(
    await resultOfScript(
      `import salt.client, salt.config, salt.exceptions, salt.utils.event
caller, opts = salt.client.Caller(), salt.config.minion_config('/etc/salt/minion')
salt.utils.event.get_event('minion', opts=opts).fire_master({'n': 1}, 'from/script')
opts.update(file_client='local', pillar_roots={'base': ['${roots}']})
result = [caller.cmd('pillar.get', 'password'), caller.sminion.functions['cmd.run']('echo ERROR: said; exit 1')]
result.append(salt.client.Caller(mopts=opts).cmd('pillar.get', key='password'))
try:
    caller.cmd('test.pong')
except salt.exceptions.CommandExecutionError as error:
    result.append(str(error))`,
      minion('web1').folder,
    ),
    'runs functions on a minion',
  ).toEqual(['correct-horse', 'ERROR: said', 'local-secret', expect.stringMatching(/^'test.pong' is not available/)])
  expect(await until('the event', () => fromMinion[0])).toMatchObject({ data: { id: 'web1', data: { n: 1 } } })

  const source = `${PRELUDE}
bus = salt.utils.event.MasterEvent(opts['sock_dir'], opts)
print('listening', flush=True)
print(next(bus.iter_events('after/'))['n'])`
  const listener = spawn('python3', ['-c', source], { env: scriptEnvironment(master.folder) })
  onTestFinished(() => void listener.kill())
  let printed = ''
  for (const stream of [listener.stdout, listener.stderr]) stream.on('data', (text) => (printed += text))
  const ended = once(listener, 'close')
  await until('the listener', () => printed)
  await master.stop('SIGKILL')
  expect(await script("result = failure(lambda: local.cmd('*', 'test.ping'))")).toMatch(
    /^SaltClientError: .*not running/,
  )
  await master.start()
  await master.run('event.send', 'after/restart', 'data={n: 7}')
  await ended
  expect(printed, 'listens through a restart of the master').toBe('listening\n7\n')
}, 600_000)

test("runners, reactions and engines use the clients, and come from the host's own folders too", async () => {
  const [folder, out] = [scratch(), scratch()]
  writeFiles(folder, {
    'runners/fleet.py': `
import salt.client, shared
def secret():
    __jid_event__.fire_event({'step': shared.STEP}, 'progress')
    real = salt.client.LocalClient().cmd('web1', 'pillar.get', ['password'])['web1']
    return [real, len(real), __salt__['manage.up'](), 'doctor.nothing' in __salt__, __runners__['test.arg'](1)['args']]`,
    'utils/shared.py': 'STEP = 1',
    'engines/answer.py': `
import os, threading, salt.client, salt.utils.event
def start(to, out):
    bus = salt.utils.event.get_master_event(__opts__, __opts__['sock_dir'])
    if not os.path.exists(out + '/crashed'):
        open(out + '/crashed', 'w').close()
        raise ValueError('first start')
    def answer():
        for event in bus.iter_events('ask'):
            bus.fire_event({'up': __runners__['manage.up'](), 'pid': os.getpid()}, to)
    thread = threading.Thread(target=answer)
    thread.start()
    open(out + '/listening', 'w').close()
    thread.join()`,
    'more/direct.py': "def where(): return 'module_dirs'",
    'more/_modules/both.py': "def where(): return 'module_dirs'",
    'more/grains/rack.py': "def rack(): return {'rack': 7}",
    'states/sample.py': "def ok(name): return {'name': name, 'result': True, 'changes': {}, 'comment': 'states_dirs'}",
    'pillar/city.py': "def ext_pillar(minion_id, pillar, name): return {'city': name}",
  })
  const { master, minion, fleet } = await startFleet({
    pillar: PILLAR,
    states: {
      'react.sls': `#!py
def run():
    import salt.client, salt.wheel
    keys = salt.wheel.WheelClient(__opts__).cmd('key.list', ['accepted'])['minions']
    salt.client.LocalClient().cmd(keys, 'file.write', ['${out}/reacted', data['text']], tgt_type='list')
    return {}`,
      '_modules/both.py': "def where(): return 'tree'",
      '_modules/sly.py': "import salt.client\ndef ping(): return salt.client.LocalClient().cmd('*', 'test.ping')",
      '_engines/watch.py': `
import os, time
def start(key):
    last = None
    while True:
        value = __salt__['pillar.get'](key)
        if value != last:
            __salt__['event.send']('watched', {'value': value, 'pid': os.getpid()})
        last = value
        time.sleep(0.2)`,
    },
    master: {
      runner_dirs: [join(folder, 'runners')],
      utils_dirs: [join(folder, 'utils')],
      engines_dirs: [join(folder, 'engines')],
      pillar_dirs: [join(folder, 'pillar')],
      ext_pillar: [{ city: 'Oslo' }],
      engines: [{ first: { engine_module: 'answer', to: 'told', out } }, 'slack'],
      reactor: [{ react: ['salt://react.sls'] }],
      salt_python: false,
    },
    minions: {
      web1: {
        module_dirs: [join(folder, 'more')],
        states_dirs: join(folder, 'states'),
        engines: { watch: { key: 'colour' } },
        salt_python: false,
      },
    },
  })
  const events = await collectEvents(master, 'told', 'watched', 'salt/run/*/progress')
  const heard = (tag: RegExp, value?: string) =>
    until(`${tag}`, () => events.find((each) => tag.test(each.tag) && each.data.data?.value === value)?.data, 120_000)
  const call = async (...words: string[]) => json(await master.brine('web1', ...words, '--out=json')).web1

  expect(await call('saltutil.sync_all')).toMatchObject({ engines: ['engines.watch'] })
  expect(
    await Promise.all([
      call('direct.where'),
      call('both.where'),
      call('grains.get', 'rack'),
      call('pillar.get', 'city'),
    ]),
  ).toEqual(['module_dirs', 'module_dirs', 7, 'Oslo'])
  expect(Object.values(await call('state.single', 'sample.ok', 'x'))).toMatchObject([{ comment: 'states_dirs' }])
  expect(await call('sly.ping')).toContain('work only in runners, reactions, engines and scripts')

  expect(json(await master.run('fleet.secret', '--out=json'))).toEqual(['correct-horse', 13, ['web1'], false, [1]])
  expect((await master.run('fleet.secret')).stdout).toMatch(/- \*{10}\n- 13\n/)
  expect(await heard(/^salt\/run\/\d{20}\/progress$/)).toMatchObject({ step: 1 })

  await master.run('event.send', 'react', 'data={text: reacted}')
  const reacted = join(out, 'reacted')
  await until('the reaction', () => existsSync(reacted) && readFileSync(reacted, 'utf8') === 'reacted\n')

  await until("the master's engine", () => existsSync(join(out, 'listening')), 120_000)
  await master.run('event.send', 'ask')
  const told = await heard(/told/)
  expect(told.up).toEqual(['web1'])
  expect(master.log).toMatch(/the engine 'first' failed, and will be started again: .*ValueError: first start/s)
  await master.daemon.logs(/the engine 'slack' failed.*'slack.start' is not available.*install Salt/)

  for (const colour of ['red', 'green']) {
    writeFileSync(join(fleet.pillar, 'keys.sls'), `colour: ${colour}`)
    await heard(/watched/, colour)
  }
  const { pid } = (await heard(/watched/, 'green')).data
  await Promise.all([master.stop('SIGKILL'), minion('web1').stop()])
  await until('the engines to end with their daemons', () => !isRunning(pid) && !isRunning(told.pid))
}, 600_000)
