import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { System, useSystem } from './system.ts'

const system = useSystem()

test('has no network but loopback', async () => {
  expect(await system.sh('ip -brief link show up | cut -d" " -f1')).toBe('lo')
})

test('shares no files or services with this machine or another copy, and leaves nothing behind', async () => {
  const other = new System()
  onTestFinished(() => other.shutDown())
  await other.boot()
  await system.sh('touch /etc/only-in-one-copy; systemctl start cron')
  await other.sh('systemctl start cron; systemctl stop cron')

  expect(existsSync('/etc/only-in-one-copy')).toBe(false)
  expect(await other.read('/etc/only-in-one-copy')).toBeUndefined()
  await other.shutDown()
  expect(existsSync(dirname(other.changedFiles))).toBe(false)
  expect(await system.sh('systemctl is-active cron')).toBe('active')
})
