import { chmodSync, chownSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { Fleet } from '../../../scripts/fleet/fleet.ts'
import { json } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const UID = 54_321
/** As `docker run --user` starts a program. */
const NAMELESS = {
  through: ['setpriv', `--reuid=${UID}`, `--regid=${UID}`, '--clear-groups'],
  env: { HOME: '/', SUDO_USER: undefined },
  cwd: '/',
}

test('a fleet runs under a uid that has no account, and names it by its number', async () => {
  const fleet = await Fleet.create(scratch(), { auto_accept: true })
  onTestFinished(() => fleet.destroy())
  const { master } = fleet
  const minion = fleet.addMinion('web1')
  writeFiles(fleet.states, { 'orchestration.sls': 'step: test.succeed_without_changes' })
  chmodSync(fleet.folder, 0o755)
  for (const { folder } of [master, minion]) chownSync(folder, UID, UID)
  await master.start(NAMELESS)
  await minion.start(NAMELESS)
  const run = (name, ...args) => master.command(name, [...args, '--out=json'], NAMELESS).ended()

  expect(json(await run('brine', 'web1', 'grains.get', 'username'))).toEqual({ web1: '54321' })
  expect(Object.values(json(await run('brine-run', 'jobs.list_jobs')))).toMatchObject([{ User: '54321' }])
  expect(await run('brine-run', 'state.orchestrate', 'orchestration')).toMatchObject({ status: 0 })
})
