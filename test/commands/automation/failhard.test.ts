import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { startFleet } from '../../support/fleet.ts'
import { history, outcomes } from '../../support/jobs.ts'
import { scratch } from '../../support/scratch.ts'

test('under failhard, a batch stops at exactly what fails its state, and so does the orchestration', async () => {
  const { master, minion } = await startFleet({
    master: { timeout: 0.2 },
    minions: { a: {}, b: {}, c: {} },
    states: {
      'app.sls': `
{% if grains.id in pillar.get('fails', []) %}
bad: test.fail_without_changes
{% elif grains.id in pillar.get('dies', []) %}
dies: {cmd.run: [name: kill -9 $PPID]}
{% else %}
{{ pillar.out }}/{{ grains.id }}: file.touch
{% endif %}`,
      'check.sls': 'file.file_exists: {salt.function: [tgt: "*", arg: [/no/such/file], batch: 1, failhard: True]}',
      'deploy.sls': `
apps:
  salt.state:
    - sls: [app]
    - batch: 1
    - failhard: True
    - pillar: {{ pillar | json }}
    {% for name, value in pillar.arguments.items() %}
    - {{ name }}: {{ value | json }}
    {% endfor %}
after:
  salt.function: [name: file.touch, tgt: c, arg: [{{ pillar.out }}/after]]`,
    },
  })
  async function reached(more: object, pillar: object = {}) {
    const out = scratch()
    const data = JSON.stringify({ out, arguments: { tgt: ['a', 'b', 'c'], ...more }, ...pillar })
    const { status } = await master.run('state.orch', 'deploy', `pillar=${data}`)
    return [status === 0 ? 'ok:' : 'failed:', ...readdirSync(out).sort()].join(' ')
  }

  expect(await reached({}, { dies: ['b'] })).toBe('failed: a')
  expect(await reached({ fail_minions: ['c'] }, { fails: ['a'] })).toBe('failed:')
  expect(await reached({ tgt: ['b', 'c', 'keyless'] })).toBe('failed:')
  await master.run('state.orch', 'check')
  const [{ jid }] = await history(master)
  expect((await outcomes(master, jid)).map(({ status }) => status)).toEqual(['succeeded', 'cancelled', 'cancelled'])

  await minion('a').stop()
  expect(await reached({})).toBe('failed:')
  for (const leave of [{ expect_minions: false }, { fail_minions: ['a'] }, { allow_fail: 1 }])
    expect(await reached(leave)).toBe('ok: after b c')
})
