import { describe, expect, test } from 'vitest'
import { apply, minionWith } from '../tree.ts'

const TARGETS = `
same: test.succeed_without_changes
changed: test.succeed_with_changes
failed: test.fail_without_changes
broke: test.fail_with_changes
skipped: {test.succeed_with_changes: [onchanges: [same]]}
`

const COMMENTS = {
  runs: /^Success!$/,
  reacts: /^Watch statement fired\.$/,
  fails: /^One or more requisite failed: a\./,
  'no change': /^State was not run because none of the onchanges reqs changed$/,
  'no failure': /^State was not run because onfail req did not change$/,
}

describe('requisites, alone and in pairs', () => {
  const table = [
    ['require: [same, changed, skipped]', 'runs'],
    ['require: [same, failed]', 'fails'],
    ['require_any: [same, failed]', 'runs'],
    ['require_any: [skipped, failed]', 'fails'],
    ['watch: [same, skipped]', 'runs'],
    ['watch: [same, changed]', 'reacts'],
    ['watch: [changed, broke]', 'fails'],
    ['watch_any: [changed, failed]', 'reacts'],
    ['watch_any: [same, broke]', 'runs'],
    ['watch_any: [failed, broke]', 'fails'],
    ['onchanges: [same, changed]', 'runs'],
    ['onchanges: [changed, failed]', 'runs'],
    ['onchanges: [same, skipped, broke]', 'no change'],
    ['onchanges: []', 'runs'],
    ['onchanges: [same], onchanges_any: [changed]', 'runs'],
    ['onfail: [same, failed]', 'runs'],
    ['onfail: [same, changed, skipped]', 'no failure'],
    ['onfail_any: [same, broke]', 'runs'],
    ['onfail_all: [failed, broke]', 'runs'],
    ['onfail_all: [failed, same]', 'no failure'],
    ['onfail: [failed], require: [same]', 'runs'],
    ['onfail: [same], require: [same]', 'no failure'],
    ['onfail: [failed], require: [broke]', 'fails'],
    ['onfail: [failed], onchanges: [same]', 'no change'],
    ['onfail: [same], onchanges: [changed]', 'no failure'],
    ['onfail: [same], onchanges: [changed], watch: [changed]', 'no failure'],
    ['onchanges: [same], watch: [changed]', 'no change'],
    ['onchanges: [changed], watch: [same]', 'runs'],
    ['onchanges: [changed], watch: [changed]', 'reacts'],
    ['onchanges: [changed], require: [failed]', 'fails'],
    ["watch: [test: 'ch*']", 'reacts'],
    ["require: ['[bf]*']", 'fails'],
  ]
  const subjects = table.map(([requisites], row) => `r${row}: {test.succeed_without_changes: [${requisites}]}`)

  test('decide whether a state runs, and every skip says why', async () => {
    const { by } = await apply(`${subjects.join('\n')}${TARGETS}`)
    for (const [row, [requisites, outcome]] of table.entries()) {
      expect(by[`r${row}`].comment, requisites).toMatch(COMMENTS[outcome])
      expect(by[`r${row}`].result, requisites).toBe(outcome !== 'fails')
    }
  })
})

describe('order', () => {
  test('requisites run first: by kind, then as listed', async () => {
    const sls = `
x: {test.nop: [onfail_all: [e], onchanges: [f], watch: [d], require: [c, b]]}
${['b', 'c', 'd', 'e', 'f', 'g'].map((id) => `${id}: test.nop`).join('\n')}`
    expect((await apply(sls)).order).toEqual(['c', 'b', 'd', 'e', 'f', 'x', 'g'])
  })

  test('a requisite matches a name, all the names of an ID, an SLS, and an SLS with no states', async () => {
    const sls = `
include: [b, empty]
x: {test.nop: [order: 1, require: [test: 'echo [1]', many, sls: b, sls: empty]]}
many: {test.nop: [names: [one, two]]}
named: {test.nop: [name: 'echo [1]']}`
    const { order, retcode } = await apply(sls, {}, { states: { 'b.sls': 'b: test.nop', 'empty.sls': '' } })
    expect({ order, retcode }).toEqual({ order: ['named', 'many', 'many', 'b', 'x'], retcode: 0 })
  })

  test('a requisite that matches nothing fails its state alone', async () => {
    const { by, retcode } = await apply('x: {test.nop: [require: [pkg: z]]}\nz: test.nop')
    expect(by.x.comment).toBe(
      `The following requisites were not found:\n${' '.repeat(19)}require:\n${' '.repeat(23)}pkg: z\n`,
    )
    expect([by.x.result, by.z.result, retcode]).toEqual([false, true, 2])
  })

  test('a cycle is refused with its path and lines', async () => {
    const sls =
      'ok: test.nop\na: {test.nop: [require: [b]]}\nb: {test.nop: [watch: [c]]}\nc: test.nop\nextend: {c: {test: [onchanges: [a]]}}'
    const { errors, retcode } = await apply(sls)
    expect(errors).toEqual([
      expect.stringMatching(/^a.sls:2: Recursive requisite found: a -> b -> c -> a\n.*from a.sls:3\n +from a.sls:5$/s),
    ])
    expect(retcode).toBe(1)
  })

  test('ten thousand states run in one chain, and behind one SLS', async () => {
    const high = new Map()
    for (let n = 0; n < 5000; n++) {
      high.set(`late${n}`, { test: ['nop', { order: n }, { require: [{ sls: 'early' }] }], __sls__: 'late' })
      high.set(`early${n}`, { test: ['nop', { require: n < 4999 ? [`early${n + 1}`] : [] }], __sls__: 'early' })
    }
    const { order, retcode } = await minionWith('').call('state.high', [high])
    expect([retcode, order.length, order[0], order[4999], order[5000]]).toEqual([
      0,
      10000,
      'early4999',
      'early0',
      'late0',
    ])
  }, 60_000)
})

describe('prereq', () => {
  const stop = (more = '') => `stop: {test.succeed_with_changes: [prereq: [test: deploy]${more}]}`

  test('runs first, and only if its target would change', async () => {
    const changing = await apply(`deploy: test.succeed_with_changes\n${stop()}`)
    expect(changing.results.map(({ __id__, comment }) => [__id__, comment])).toEqual([
      ['stop', 'Success!'],
      ['deploy', 'Success!'],
    ])
    const idle = await apply(`deploy: test.succeed_without_changes\n${stop()}`)
    expect(idle.by.stop).toMatchObject({ result: true, comment: 'No changes detected', changes: {} })
  })

  test('works through a glob', async () => {
    const { order } = await apply("deploy: test.succeed_with_changes\nstop: {test.nop: [prereq: [test: 'dep*']]}")
    expect(order).toEqual(['stop', 'deploy'])
  })

  test('when it fails, its target fails, and the predicted change triggers nothing', async () => {
    const { by } = await apply(`
stop: {test.fail_without_changes: [prereq: [deploy]]}
deploy: test.succeed_with_changes
notify: {test.succeed_with_changes: [onchanges: [deploy]]}
hear: {test.nop: [listen: [deploy]]}`)
    expect(by.deploy).toMatchObject({ result: false, changes: {}, comment: 'One or more requisite failed: a.stop' })
    expect(by.notify.comment).toMatch(COMMENTS['no change'])
    expect(by.listener_hear).toBeUndefined()
  })

  test.each([
    ['watch: [changed]', 'succeed_without_changes', 'Success!'],
    ['watch: [same]', 'succeed_without_changes', 'No changes detected'],
    ['onchanges: [changed]', 'succeed_with_changes', 'Success!'],
    ['onchanges: [same]', 'succeed_with_changes', 'No changes detected'],
    ['onlyif: false', 'succeed_with_changes', 'No changes detected'],
    ['require: [stop]', 'succeed_with_changes', 'Success!'],
  ])('predicts a target that has %s', async (requisite, fun, comment) => {
    const { by } = await apply(`${stop()}\ndeploy: {test.${fun}: [${requisite}]}${TARGETS}`)
    expect(by.stop.comment).toBe(comment)
  })

  test('a target that would fail tells why', async () => {
    const { by } = await apply(`${stop()}\ndeploy: {test.fail_without_changes: [comment: no source]}`)
    expect([by.stop.comment, by.deploy.comment]).toEqual(['One or more requisite failed: a.deploy', 'no source'])
  })
})

describe('watch and listen', () => {
  test('a state that changes or fails by itself does not react', async () => {
    const { by } = await apply(
      `x: {test.succeed_with_changes: [watch: [changed]]}\nz: {test.fail_without_changes: [watch: [changed]]}${TARGETS}`,
    )
    expect([by.x.comment, by.z.comment]).toEqual(['Success!', 'Failure!'])
  })

  test('a listener reacts once, at the end, under a tag of its own', async () => {
    const { order, plain } = await apply(`
svc: {test.nop: [listen: [test: one]]}
one: test.succeed_with_changes
two: {test.succeed_with_changes: [listen_in: [test: svc]]}
deaf: {test.nop: [listen: [test: broke]]}
broke: test.fail_with_changes`)
    expect(order).toEqual(['svc', 'one', 'two', 'deaf', 'broke', 'listener_svc'])
    expect(plain['test_|-listener_svc_|-svc_|-mod_watch'].comment).toBe('Watch statement fired.')
  })

  test('a command that listens runs once more', async () => {
    const { by, retcode } = await apply(
      'say: {cmd.run: [name: echo hi, listen: [one]]}\none: test.succeed_with_changes',
    )
    expect([by.say.changes.stdout, by.listener_say.changes.stdout, retcode]).toEqual(['hi', 'hi', 0])
  })

  test('listening to a state that does not exist is a failure', async () => {
    const { plain, retcode } = await apply('svc: {test.nop: [listen: [file: gone]]}')
    expect(plain['Listen_Error_|-listen_gone_|-listen_file_|-Listen_Error'].comment).toBe(
      'Referenced state file: gone does not exist',
    )
    expect(retcode).toBe(2)
  })
})

describe('failhard', () => {
  test('stops the run, unless the state opts out', async () => {
    const sls = 'a: {test.fail_without_changes: [failhard: false]}\nb: test.fail_without_changes\nc: test.nop'
    expect((await apply(sls, {}, { config: { failhard: true } })).order).toEqual(['a', 'b'])
  })

  test('does not cut a dry run short, where a pending change is no failure', async () => {
    const sls =
      '{% for n in range(5) %}\ns{{ n }}: test.succeed_with_changes\n{% endfor %}\nrescue: {test.nop: [onfail: [s0]]}'
    const { results, retcode } = await apply(sls, { test: true }, { config: { failhard: true } })
    expect(results.map(({ result }) => result)).toEqual([null, null, null, null, null, true])
    expect(results[5].comment).toMatch(COMMENTS['no failure'])
    expect(retcode).toBe(0)
  })
})

test('onfail_stop: False forgives the failure that it dealt with', async () => {
  const sls = (stops) => `x: test.fail_without_changes\nrescue: {test.nop: [onfail: [x], onfail_stop: ${stops}]}`
  expect([(await apply(sls(false))).retcode, (await apply(sls(true))).retcode]).toEqual([0, 2])
})
