import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { runChecked, runTool } from '../../../../modules/process/run-tool.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { identityOf } from '../../../../shared/system/process/process-identity.ts'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

const run = (fun, positional, named?) => localMinion().run(fun, positional, named)

test('a job gets a shell, and a template does not', async () => {
  const minion = localMinion()
  expect((await minion.run('cmd.run', ['echo a | tr a b'])).value).toBe('b')
  const context = await minion.context()
  expect(await context.call('cmd.run', ['echo a | tr "a  b"; echo'])).toBe('a | tr a  b; echo')
  expect(await context.call('cmd.run', ['echo a | tr a b'], Dict.of({ python_shell: true }))).toBe('b')
  expect(await context.call('cmd.shell', ['echo a | tr a b'])).toBe('b')
})

test.each([
  ['cmd.run', '1\n2\n3'],
  ['cmd.run_stdout', '1\n3'],
  ['cmd.run_stderr', '2'],
  ['cmd.retcode', 7],
  ['cmd.run_all', { pid: expect.any(Number), retcode: 7, stdout: '1\n3', stderr: '2' }],
])('%s gives its part, and the job ends with the status', async (fun, plain) => {
  expect(await run(fun, ['echo 1; echo 2 >&2; echo 3; exit 7'])).toMatchObject({ plain, retcode: 7 })
})

test.each([
  ['cat', { stdin: String.raw`a\nb` }, 'a\nb'],
  ['cat', { stdin: String.raw`a\nb`, stdin_raw_newlines: true }, String.raw`a\nb`],
  ['pwd', { cwd: '/usr' }, '/usr'],
  ['echo "$A/$B/$C"', { env: [{ A: 'x y' }, { B: 2, C: null }] }, 'x y/2/'],
  ['echo "[$HOME]"', { clean_env: true, shell: '/bin/sh' }, '[]'],
  ['echo $PATH', { env: { PATH: '/bin' }, prepend_path: '/opt/x' }, '/opt/x:/bin'],
  ['echo off', { shell: false, runas: false, template: false }, 'off'],
  ['echo a > /dev/stdout; echo b > /dev/stderr; cat /dev/stdin', { stdin: 'c' }, 'a\nb\nc'],
  ['test -S /dev/stdin || echo no socket', {}, 'no socket'],
  ['head -c 300000 /dev/zero | tr -c x x', {}, 'x'.repeat(300_000)],
  ['echo $LC_TIME', {}, 'C'],
  ['umask', { umask: '027' }, '0027'],
  ['umask', { umask: 77 }, '0077'],
  ['echo " a "', { rstrip: false }, ' a \n'],
  ['echo secret', { hide_output: true }, ''],
  [String.raw`printf '\351'`, { output_encoding: 'latin-1' }, 'é'],
  ['echo {{ grains.id }}', { template: 'jinja' }, 'web1'],
  [['echo', '$HOME; true'], {}, '$HOME; true'],
  ['exit 3', { ignore_retcode: true }, ''],
  ['exit 3', { success_retcodes: [2, 3] }, ''],
  ['echo already there; exit 3', { success_stdout: 'there' }, 'already there'],
])('%j with %j', async (command, named, value) => {
  expect(await run('cmd.run', [command], named)).toMatchObject({ value, retcode: 0 })
})

test.each([
  ['true', { cwd: 'relative' }, 'either not absolute or does not exist'],
  ['true', { shell: '/no/shell' }, 'The shell /no/shell is not available'],
  ['true', { runas: 'no-such-user' }, "User 'no-such-user' is not available"],
  ['true', { runas: '--help' }, "User '--help' is not available"],
  ['true', { group: 'no-such-group' }, "Group 'no-such-group' is not available"],
  ['true', { umask: '9' }, 'must be an octal mode'],
  ['true', { env: { A: 'hunter2\0' } }, 'cannot hold a NUL'],
  ['echo "hunter2', { python_shell: false }, 'a quote that is not closed'],
  ['no-such-program hunter2', { python_shell: false }, "cannot run 'no-such-program'"],
  ['cat /dev/zero', { hide_output: true }, 'wrote more than 268435456 bytes'],
  ['echo broken; false', { raise_err: true }, 'ERROR: broken'],
])('%j with %j is an error', async (command, named, message) => {
  const { value, retcode } = await run('cmd.run', [command], named)
  expect(value).toContain(message)
  expect(value).not.toContain('hunter2')
  expect(retcode).toBe(1)
})

test('a timeout ends what the command started, too', async () => {
  const cwd = scratch()
  const { plain } = await run('cmd.run_all', ['sleep 60 & echo $! > pid; wait'], { cwd, timeout: 1 })
  expect(plain).toMatchObject({ retcode: 1, stdout: expect.stringContaining('Timed out after 1 seconds') })
  const stat = `/proc/${readFileSync(join(cwd, 'pid'), 'utf8').trim()}/stat`
  await expect.poll(() => !existsSync(stat) || / Z /.test(readFileSync(stat, 'utf8')), { timeout: 20_000 }).toBe(true)
})

test('a timeout ends a descendant that has left the process group', async () => {
  const cwd = scratch()
  await run('cmd.run_all', ['setsid sleep 60 & echo $! > pid; wait'], { cwd, timeout: 1 })
  const pid = Number(readFileSync(join(cwd, 'pid'), 'utf8'))
  await expect.poll(() => identityOf(pid), { timeout: 20_000 }).toBeUndefined()
})

test('a daemon that keeps the pipes open does not hold up the command', async () => {
  const { value } = await run('cmd.run', ['sleep 100 & echo $!'])
  expect(process.kill(Number(value))).toBe(true)
})

test('output is streamed for a job, but not for a template or when hidden', async () => {
  const context = await localMinion().context()
  const report = vi.spyOn(context.agent, 'report')
  await context.call('cmd.run', ['echo template'])
  context.opts.set('fun', 'cmd.run')
  await context.call('cmd.run', ['echo hidden'], Dict.of({ hide_output: true }))
  await context.call('cmd.run', ['echo job'])
  expect(report.mock.calls).toEqual([[{ kind: 'output', stream: 'stdout', text: 'job\n' }]])
})

test('a script is rendered, given its arguments and removed', async () => {
  const cwd = scratch()
  const minion = localMinion({ states: { 'a.sh': '#!/bin/sh\necho "{{ word }}:$1:$2"; exit 2\n', plain: 'echo $#' } })
  const { plain } = await minion.run('cmd.script', ['salt://a.sh', '"a b" $c'], {
    cwd,
    template: 'jinja',
    context: { word: 'hi' },
  })
  expect(plain).toMatchObject({ stdout: 'hi:a b:$c', retcode: 2 })
  expect((await minion.run('cmd.script', ['salt://plain', ['a b']], { cwd })).plain.stdout).toBe('1')
  expect(readdirSync(cwd)).toEqual([])
})

test('a script that is missing, or was saved with CRLF, says so', async () => {
  const minion = localMinion({ states: { 'dos.sh': '#!/bin/sh\r\ntrue\r\n' } })
  expect(await minion.run('cmd.script', ['salt://none'])).toMatchObject({ plain: { cache_error: true }, retcode: 1 })
  expect((await minion.run('cmd.script', ['salt://dos.sh'])).value).toContain('CRLF')
})

test('a byte-order mark does not hide the interpreter of a script', async () => {
  const minion = localMinion({ states: { marked: '\ufeff#!/bin/cat\necho shell', plain: '\ufeffecho shell' } })
  expect((await minion.run('cmd.script', ['salt://marked'])).plain.stdout).toBe('#!/bin/cat\necho shell')
  expect((await minion.run('cmd.script', ['salt://plain'])).plain.stdout).toBe('shell')
})

test('a script in the background outlives the call, then removes itself', async () => {
  const cwd = scratch()
  const minion = localMinion({
    states: { a: 'for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done; mv go done' },
  })
  expect((await minion.run('cmd.script', ['salt://a'], { cwd, bg: true })).plain.retcode).toBeNull()
  expect((await minion.run('cmd.run_bg', ['touch go'], { cwd })).plain).toEqual({ pid: expect.any(Number) })
  await expect.poll(() => readdirSync(cwd), { timeout: 60_000 }).toEqual(['done'])
})

test('exec_code, which and their relatives', async () => {
  expect((await run('cmd.exec_code', ['sh', 'echo $1'], { args: 'a b' })).value).toBe('a b')
  expect((await run('cmd.which_bin', [['no-such-program', 'sh']])).value).toMatch(/\/sh$/)
  expect((await run('cmd.which', ['no-such-program'])).value).toBeNull()
  expect((await run('cmd.has_exec', ['/etc'])).value).toBe(false)
})

test('a tool runs in the C locale, and its failure does not show its arguments', async () => {
  expect(await runTool(['sh', '-c', 'echo $LC_ALL $A; exit 3'], { env: { A: 'b' } })).toEqual({
    status: 3,
    stdout: 'C b\n',
    stderr: '',
  })
  await expect(runChecked(['sh', '-c', 'echo no >&2; exit 3', 'hunter2'])).rejects.toThrow(
    /^sh failed with status 3: no$/,
  )
  await expect(runTool(['sleep', '60'], { timeoutMs: 10 })).rejects.toThrow('sleep timed out')
})

test('many commands at once each get pipes of their own, and leave only a few spares open', async () => {
  const context = await localMinion().context()
  const openPipes = () =>
    readdirSync('/proc/self/fd').filter((fd) => statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false })?.isFIFO())
  const say = (n) =>
    context.call('cmd.shell', [`echo out${n}; echo err${n} >> /dev/stderr; cat`], Dict.of({ stdin: `in${n}` }))
  const numbers = Array.from({ length: 40 }, (_, n) => n)
  const before = openPipes().length
  expect(await Promise.all(numbers.map(say))).toEqual(numbers.map((n) => `out${n}\nerr${n}\nin${n}`))
  expect(openPipes().length - before).toBeLessThanOrEqual(16 * 4)
})
