import { expect, test } from 'vitest'
import { expectChange } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const state = (name, args) => stateIn(system, `cron.${name}`, { user: 'daemon', ...args })

test('a job that is given an identifier stays one job', async () => {
  await expectChange(state('present', { name: 'report', user: 'bin', hour: 3 }))
  await expectChange(state('present', { name: 'report', user: 'bin', hour: 3, identifier: 'nightly' }))
  expect(await system.sh('crontab -u bin -l')).toMatch(
    /^# Lines below.*\n# SALT_CRON_IDENTIFIER:nightly\n\* 3 \* \* \* report$/,
  )
})

test('a crontab is installed whole, then edited below the marker', async () => {
  await system.write('/srv/salt/tab', '1 1 * * * {{ command }}')
  await expectChange(state('file', { name: 'salt://tab', template: 'jinja', context: { command: 'own' } }))
  await expectChange(state('present', { name: 'backup', identifier: 'b', minute: 'random', hour: 3 }))
  await expectChange(state('env_present', { name: 'MAILTO' }))
  expect(await system.sh('crontab -u daemon -l')).toMatch(
    /^1 1 \* \* \* own\n# Lines below.*\nMAILTO=""\n# SALT_CRON_IDENTIFIER:b\n\d+ 3 \* \* \* backup$/,
  )
  await expectChange(state('absent', { name: 'whatever', identifier: 'b' }))
  await expectChange(state('env_absent', { name: 'MAILTO' }))
})
