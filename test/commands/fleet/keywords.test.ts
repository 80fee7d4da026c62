import { readdirSync } from 'node:fs'
import { userInfo } from 'node:os'
import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const byId = (report) => Object.fromEntries(Object.keys(report).map((tag) => [report[tag].__id__, report[tag]]))

test('a call refuses a keyword that it would ignore, and runs nothing', async () => {
  const folder = scratch()
  const touch = `touch ${folder}/ran`
  const { master } = await startFleet({
    states: { 'touch.sh': touch, 'greet.sh': 'echo {{ user }} {{ greeting }}' },
    minions: { web1: {} },
  })
  const script = ['cmd.script', 'salt://touch.sh']
  const refused: [string[], string][] = [
    [['cmd.run', touch, 'runsa=nobody'], "no argument 'runsa'. Did you mean 'runas'?"],
    [['cmd.run', touch, 'test=True'], "no argument 'test'"],
    [['cmd.run_all', touch, 'template=jinja', 'user=nobody'], "no argument 'user'"],
    [[...script, 'colour=red'], "no argument 'colour' unless 'template' is given"],
    [[...script, 'template=jinja', 'test=True'], 'has no dry run'],
    [[...script, 'template=jinja', 'runsa=nobody'], "the script does not read it. Did you mean 'runas'?"],
    [['cp.get_template', 'salt://touch.sh', `${folder}/ran`, 'test=True'], 'has no dry run'],
    [['event.send', 'deploy', 'test=True'], 'has no dry run'],
    [['mine.send', 'cmd.run', touch, 'test=True'], "no argument 'test'"],
    [['state.single', 'cmd.run', touch, 'tset=True'], "no argument 'tset'"],
    [['state.single', 'file.managed', `${folder}/ran`, 'contnets=x'], "Did you mean 'contents'?"],
    [['slsutil.renderer', `string="{{ salt.cmd.run('${touch}', runsa='nobody') }}"`], "no argument 'runsa'"],
    [['slsutil.renderer', 'string=a', 'default_renderer=yaml', 'x=1'], 'unless it renders a template'],
  ]
  for (const [call, message] of refused) {
    const ended = await master.brine('web1', ...call, '--out=json')
    expect([ended.status, String(json(ended).web1)], call.join(' ')).toEqual([1, expect.stringContaining(message)])
  }
  expect(readdirSync(folder)).toEqual([])
  const read = ['salt://greet.sh', 'template=jinja', 'user=ada', 'greeting=hello', '--out=json']
  expect(json(await master.brine('web1', 'cmd.script', ...read)).web1.stdout).toBe('ada hello')
})

test('a state fails on a near miss of an argument that limits it, and harmless extras only warn', async () => {
  const folder = scratch()
  const command = (id, extra) => `${id}: {cmd.run: [name: touch ${folder}/${id}, ${extra}]}`
  const file = (id, extra) => `${id}: {file.managed: [name: ${folder}/${id}, ${extra}]}`
  const template = 'source: salt://t, template: jinja'
  const refused = [
    command('runsa', 'runsa: nobody'),
    command('user', 'user: nobody'),
    command('unles', "unles: 'true'"),
    command('only_if', "only_if: 'false'"),
    command('cdw', 'cdw: /'),
    command('create', 'create: /'),
    command('onchange', 'onchange: [runsa]'),
    command('test', 'test: true'),
    file('mdoe', `mdoe: 600, ${template}`),
    file('usr', 'usr: nobody'),
    file('chmod', 'chmod: 600'),
    file('runas', 'runas: nobody'),
    'script: {cmd.script: [source: salt://t, template: jinja, user: nobody]}',
    `legacy: {module.run: [name: cmd.run, cmd: touch ${folder}/legacy, user: nobody]}`,
    `listed: {module.run: [file.touch: [${folder}/listed], runas: nobody]}`,
    `git: {git.present: [name: ${folder}/git, runas: no-such-user]}`,
  ]
  const harmless = [
    command('me', `user: ${userInfo().username}, requires: [x], environment: y, test: false`),
    file('variables', `${template}, permissions: all, users: [a], node: n1`),
    `dir: {file.directory: [name: ${folder}/dir, create: true, dest: x]}`,
  ]
  const { master } = await startFleet({
    states: { 'a.sls': [...refused, ...harmless].join('\n'), t: "# for any user {{ permissions | default('') }}" },
    minions: { web1: {} },
  })
  const states = byId(json(await master.brine('web1', 'state.apply', 'a', '--out=json')).web1)
  const succeeded = Object.keys(states).filter((id) => states[id].result)
  expect(succeeded.sort()).toEqual(['dir', 'me', 'variables'])
  expect(readdirSync(folder).sort()).toEqual(['dir', 'me', 'variables'])
  expect(states.runsa.comment).toMatch(/^a.sls:1: cmd.run has no argument 'runsa'.*Did you mean 'runas'\?/)
  expect(states.script.comment).toContain("Did you mean 'runas'?")
  expect(states.listed.comment).toContain('file.touch cannot run as another user')
  expect(states.git.comment).toContain('no-such-user')
  expect(states.me.warnings).toHaveLength(4)
  const { errors } = json(await master.brine('web1', 'state.lint', 'a', '--out=json')).web1
  expect(errors).toContainEqual(expect.stringContaining("Did you mean 'unless'?"))
  expect(errors).toContainEqual(expect.stringContaining("Give 'user' in its place"))
})

test('a misspelt require or watch holds a state back when what it names fails, and otherwise only warns', async () => {
  const folder = scratch()
  const command = (id, extra) => `${id}: {cmd.run: [name: touch ${folder}/${id}, ${extra}]}`
  const sls = [
    'good: test.nop',
    'bad: {test.fail_without_changes: [required_in: [cmd: inverse]]}',
    ...['requires', 'required', 'requier', 'Require', 'wacth', 'watches'].map((word) =>
      command(word, `${word}: [test: bad]`),
    ),
    command('inverse', 'cwd: /'),
    command('runs', 'requires: [good]'),
  ]
  const modules = [
    `named: {module.run: [name: file.touch, m_name: ${folder}/named, kwargs: {colour: red}]}`,
    'extra: {module.run: [name: test.echo, text: a, func: test.echo]}',
    `listed: {module.run: [file.touch: [${folder}/listed, colour: red]]}`,
  ]
  const { master } = await startFleet({
    states: { 'a.sls': sls.join('\n'), 'modules.sls': modules.join('\n') },
    minions: { web1: {} },
  })
  const apply = async (...args) => byId(json(await master.brine('web1', 'state.apply', ...args, '--out=json')).web1)
  const states = await apply('a')
  expect(readdirSync(folder)).toEqual(['runs'])
  expect(states.requier.comment).toContain("'bad' failed and 'requier' seems meant to be 'require'")
  expect(states.runs.warnings).toEqual([expect.stringContaining("Did you mean 'require'?")])

  const refused = { result: false, comment: expect.stringContaining("no argument 'colour'") }
  expect(await apply('modules', 'test=True')).toMatchObject({ named: refused, listed: refused })
  expect((await apply('modules')).extra).toMatchObject({
    result: true,
    warnings: ["test.echo has no argument 'func'."],
  })
})

test('what a job warns of reaches its caller, once for all minions, and leaves the result as it is', async () => {
  const { master } = await startFleet({ minions: { web1: {}, web2: {} } })
  const ended = await master.brine('*', 'environ.setenv', '{A: b}', 'update_minion=True', '--out=json')
  expect([ended.status, json(ended)]).toEqual([0, { web1: { A: 'b' }, web2: { A: 'b' } }])
  expect(ended.stderr).toMatch(/^Warning from web1(,| and) web2: update_minion has no effect[^\n]*\n$/)
})
