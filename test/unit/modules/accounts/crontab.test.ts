import { expect, test } from 'vitest'
import { formatCrontab, parseCrontab } from '../../../../modules/accounts/cron/crontab.ts'
import { removeJob, setJob, setVariable } from '../../../../modules/accounts/cron/edits.ts'
import { command, timeField } from '../../../../modules/accounts/cron/params.ts'

const MARKER = '# Lines below here are managed by Salt, do not edit\n'
const FROM_SALT = `5 5 * * * own
${MARKER}A=b c
# SALT_CRON_IDENTIFIER:three
#DISABLED#* * * * mon three
# a
# b SALT_CRON_IDENTIFIER:t
7 * * * * two  x
1 2 3 4 5 nameless
# hi SALT_CRON_IDENTIFIER:one
@daily one
`
const crontab = parseCrontab(FROM_SALT)
const job = (schedule, cmd, more = {}) => ({
  schedule: schedule.split(' '),
  cmd,
  identifier: undefined,
  comment: undefined,
  commented: false,
  ...more,
})

test("Salt's entries are adopted as they are", () => {
  expect(formatCrontab(crontab)).toBe(FROM_SALT)
  const wanted = [
    job('7 * * * *', 'two  x', { identifier: 't', comment: 'a\nb' }),
    job('random * * * *', 'two  x', { identifier: 't' }),
    job('5:10 * * * *', 'two  x', { identifier: 't' }),
    job('@daily', 'one', { identifier: 'one' }),
    job('* * * * mon', 'three', { identifier: 'three', commented: true }),
    job('1 2 3 4 5', 'nameless'),
  ]
  expect(wanted.map((each) => setJob(crontab, each).status)).toEqual(wanted.map(() => 'present'))
})

test('a job is known by its identifier, or without one by its command', () => {
  expect(setJob(crontab, job('7 * * * *', 'other', { identifier: 't' })).status).toBe('updated')
  expect(setJob(crontab, job('1 2 3 4 5', 'nameless', { identifier: 'named' })).status).toBe('updated')
  expect(setJob(crontab, job('7 * * * *', 'two  x', { identifier: 'u' })).status).toBe('new')
  expect(removeJob(crontab, job('', 'own')).status).toBe('absent')
})

test.each(['one\n', '  indented', '# marked', 'x\n* * * * * forged', ''])(
  'the comment %j settles, and is no job',
  (comment) => {
    const wanted = job('1 * * * *', 'x', { identifier: 'x', comment })
    const written = parseCrontab(formatCrontab(setJob(parseCrontab(''), wanted).crontab))
    expect(written.jobs).toHaveLength(1)
    expect(setJob(written, wanted).status).toBe('present')
  },
)

test('lines that were added by hand survive an edit', () => {
  const { crontab: edited } = setVariable(parseCrontab(`${MARKER}1\t2\t*\t*\t*\ttabs\n# last\n`), 'A', '')
  expect(formatCrontab(edited)).toBe(`${MARKER}A=""\n1 2 * * * tabs\n# last\n`)
})

test('a command or a field cannot hold a second job', () => {
  expect([command.read('a\n* * * * * b'), timeField.read('* * * * * b #')]).toEqual([undefined, undefined])
})

test('a job that is there twice becomes one, and a named neighbour with its command stays', () => {
  const entry = (identifier, hour) => `# SALT_CRON_IDENTIFIER:${identifier}\n0 ${hour} * * * x\n`
  const twice = parseCrontab(MARKER + entry('x', 3) + entry('n', 3) + entry('n', 5) + entry('other', 3))
  const { crontab: edited } = setJob(twice, job('0 3 * * *', 'x', { identifier: 'n' }))
  expect(formatCrontab(edited)).toBe(MARKER + entry('other', 3) + entry('n', 3))
})
