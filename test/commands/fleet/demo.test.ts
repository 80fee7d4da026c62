import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { scratch } from '../../support/scratch.ts'

const run = promisify(execFile)
const demo = (tmp: string, ...args: string[]) =>
  run(process.execPath, ['--import', 'tsx', 'scripts/demo.ts', ...args], { env: { ...process.env, TMPDIR: tmp } })
const leftIn = (tmp: string) => readdirSync(tmp).filter((name) => name.startsWith('brine-demo-'))

test('the demo converges three minions and cleans up', async () => {
  const tmp = scratch()
  const [first, second] = (await demo(tmp)).stdout.split('A second run changes nothing')
  expect(first.match(/Succeeded: \d \(changed=\d\)/g)?.sort()).toEqual([
    'Succeeded: 2 (changed=2)',
    'Succeeded: 5 (changed=5)',
    'Succeeded: 5 (changed=5)',
  ])
  expect(second.match(/Succeeded: .*/g)?.sort()).toEqual(['Succeeded: 2', 'Succeeded: 5', 'Succeeded: 5'])
  expect(second).toMatch(
    /blog.conf changes and reload-sites runs\n.*-workers 2\n {4}\+workers 8\n.*: 2 changed; 1 unchanged/s,
  )
  expect(leftIn(tmp)).toEqual([])
})

test('with --keep, every command that it prints works, and so does its login', async () => {
  const tmp = scratch()
  const { stdout } = await demo(tmp, '--keep')
  const commands = stdout.slice(stdout.indexOf('still running')).match(/^ {2}\S.*/gm) ?? []
  const stop = commands.pop() as string
  onTestFinished(async () => void (leftIn(tmp).length > 0 && (await run('sh', ['-c', stop]))))
  expect(commands).toHaveLength(5)
  for (const command of commands) expect((await run('sh', ['-c', command])).stdout).not.toBe('')
  const [, address, username, password] = /console is at (\S+)\nSign in as (\w+),.*: (\S+)/.exec(stdout) ?? []
  expect(await (await fetch(address)).text()).toContain('<title>Brine</title>')
  const login = await fetch(new URL('/login', address), {
    method: 'POST',
    body: new URLSearchParams({ username, password }),
  })
  expect(login.status).toBe(200)
  await run('sh', ['-c', stop])
  expect(leftIn(tmp)).toEqual([])
})
