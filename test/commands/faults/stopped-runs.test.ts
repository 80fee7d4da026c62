import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { identityOf } from '../../../shared/system/process/process-identity.ts'
import { journalOf, json, killJobs, startFleet, until } from '../../support/fleet.ts'
import { history, Ledger, outcome, run, submit } from '../../support/jobs.ts'

const SECRET = 'correct-horse-battery'
const pillar = { 'top.sls': "base: {'*': [p]}", 'p.sls': `db: {password: ${SECRET}}` }

/** A run that leaves two daemons, changes a file, and then stays in a command that has programs of its own. */
function longRun(ledger: Ledger, extra = '') {
  const { folder } = ledger
  const stay = `while test -d ${folder}; do sleep 0.05; done`
  const background = (name: string) => `(sh -c '${stay}' >/dev/null 2>&1 & echo $! > ${folder}/${name}.pid)`
  const long = `echo $$ > ${folder}/shell.pid; (sh -c '${stay}' & echo $! > ${folder}/writer.pid); echo so far {{ pillar.db.password }} done; echo oops >&2; ${ledger.hold('long')}`
  const states = {
    'long.sls': `
daemon: {cmd.run: [name: "${background('daemon')}; printf unfinished"]}
bg: {cmd.run: [name: "echo $$ > ${folder}/bg.pid; ${stay}", bg: True]}
conf: {file.managed: [name: ${folder}/conf, contents_pillar: 'db:password']}
long: {cmd.run: [name: "${long}"${extra}]}
never: test.succeed_with_changes`,
    'next.sls': `next: {cmd.run: [name: "cd ${folder}; ! grep -hs . /proc/$(cat shell.pid)/cmdline /proc/$(cat writer.pid)/cmdline"]}`,
  }
  const lives = (name: string) => identityOf(Number(readFileSync(join(folder, `${name}.pid`), 'utf8'))) !== undefined
  return { states, living: () => ['daemon', 'bg', 'shell', 'writer'].filter(lives) }
}

/** Waits until the job has written down all of the long command's output. */
async function outputIsKept(minion) {
  const folder = join(minion.folder, 'var/lib/brine/minion/journal-v1')
  const recordsIn = (bytes: Buffer): number =>
    bytes.length < 4 ? 0 : 1 + recordsIn(bytes.subarray(4 + bytes.readUInt32BE()))
  await until('the output', () =>
    journalOf(minion).some((name) => name.endsWith('.output') && recordsIn(readFileSync(join(folder, name))) >= 2),
  )
}

function expectStatesSoFar(results) {
  const states = Object.values(results)
  expect(states.map(({ __id__, result }) => [__id__, result])).toEqual([
    ['daemon', true],
    ['bg', true],
    ['conf', true],
    ['long', false],
  ])
  expect(states[2].changes).toMatchObject({ diff: 'New file' })
  expect(states[3]).toMatchObject({
    comment: expect.stringMatching(/interrupted/),
    changes: { stdout: 'so far ********** done', stderr: 'oops' },
  })
  expect(JSON.stringify(results)).not.toContain(SECRET)
}

test.for(['cancel', 'saltutil.kill_job', 'saltutil.term_job', 'kill -9', 'reboot'])(
  'after %s, a run reports its states and output so far, its command ends, and its daemons stay',
  async (way) => {
    const ledger = new Ledger()
    const { states, living } = longRun(ledger)
    const { master, minion } = await startFleet({ states, pillar, minions: { web1: {} } })
    const jid = await submit(master, 'web1', ['state.apply', 'long'])
    await ledger.shows('long')
    await outputIsKept(minion('web1'))
    if (way === 'cancel') await master.run('jobs.cancel', jid)
    else if (way.startsWith('saltutil')) await run(master, 'web1', way, jid)
    else {
      if (way === 'reboot') await minion('web1').stop('SIGKILL')
      killJobs(minion('web1'))
      if (way === 'reboot') await minion('web1').start()
    }

    const { status, value } = await outcome(master, jid)
    expect(status).toBe(way === 'cancel' ? 'cancelled' : 'interrupted')
    expectStatesSoFar(value)
    await until('its command to end', () => living().length <= 2)
    expect((await run(master, 'web1', 'state.apply', 'next')).status).toBe('succeeded')
    expect(living()).toEqual(['daemon', 'bg'])
    if (way !== 'cancel') return
    const shown = await master.run('jobs.attach', jid)
    expect(shown.stdout).toMatch(/New file.*so far \*+ done/s)
    expect(shown.status).not.toBe(0)
    expectStatesSoFar(json(await master.run('jobs.lookup_jid', jid, '--out=json')).web1)
  },
)

test.for(['', ', timeout: 100'])(
  'the command of a brine-call that was killed ends before the next run%s',
  async (extra) => {
    const ledger = new Ledger()
    const { states, living } = longRun(ledger, extra)
    const { master, minion } = await startFleet({ states, pillar, minions: { web1: {} } })
    await minion('web1').stop()
    const call = minion('web1').command('brine-call', ['state.apply', 'long'])
    await ledger.shows('long')
    await outputIsKept(minion('web1'))
    await call.kill('SIGKILL')
    expect(living()).toHaveLength(4)
    expect(await minion('web1').call('state.apply', 'next')).toMatchObject({ status: 0 })
    expect(living()).toEqual(['daemon', 'bg'])

    await minion('web1').start()
    const jobs = await until('its report', async () => (await history(master)).length === 2 && history(master))
    expect(jobs.map(({ fun }) => fun)).toEqual(['state.apply', 'state.apply'])
    const reports = await Promise.all(jobs.map(({ jid }) => outcome(master, jid)))
    expectStatesSoFar(reports.find(({ status }) => status === 'interrupted').value)
  },
)

test('a cancelled command reports the end of its output, and what it put in the background ends with it', async () => {
  const ledger = new Ledger()
  const { master } = await startFleet({ minions: { web1: {} } })
  const pidFile = join(ledger.folder, 'pid')
  const stray = `(sh -c 'while test -d ${ledger.folder}; do sleep 0.05; done' >/dev/null 2>&1 & echo $! > ${pidFile})`
  const jid = await submit(master, 'web1', ['cmd.run', `${stray}; seq 300000; ${ledger.hold('long')}`])
  await ledger.shows('long')
  await master.run('jobs.cancel', jid)
  const { value } = await outcome(master, jid)
  expect(value).toMatch(/^The job was cancelled while it ran.\nIts output so far:\n\[...\]\n[\d\n]+\n300000$/)
  await until('the program to end', () => identityOf(Number(readFileSync(pidFile, 'utf8'))) === undefined)
})
