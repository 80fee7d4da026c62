import { chmodSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { run } from '../../../scripts/package/run.ts'
import { buildRelease, RELEASE_BUILD_LIMIT_MS, RELEASES } from '../../support/releases.ts'
import { scratch } from '../../support/scratch.ts'
import { IMAGE_BUILD_LIMIT_MS, System } from '../system/system.ts'
import { buildPackages } from './build.ts'
import { blockWith } from './pages.ts'

const WITH_BUILDS = { timeout: IMAGE_BUILD_LIMIT_MS + RELEASE_BUILD_LIMIT_MS }

async function buildLastRelease(out: string) {
  const script = [process.execPath, '--import', 'tsx', 'scripts/package/main.ts'] as const
  await run([...script, '--format', 'deb', '--out', out], { cwd: await buildRelease(RELEASES.at(-1)) })
}

test("the last release's master is upgraded, and then its minion through it", WITH_BUILDS, async () => {
  const built = scratch()
  chmodSync(built, 0o755)
  const host = new System()
  onTestFinished(() => host.shutDown())
  await Promise.all([
    buildLastRelease(`${built}/old`),
    buildPackages('--format', 'deb', '--out', `${built}/new`, '--revision', '2'),
    host.bootWithoutNode([built]),
  ])
  const brine = async (command: string) => JSON.parse(await host.sh(`${command} --out=json`))
  const installed = () => host.sh('dpkg-query --show brine-master brine-minion')

  await host.sh(`dpkg -i ${built}/old/*.deb; brine-key --join web1 --address 127.0.0.1 | sh`)
  expect(await brine("brine -t 60 web1 cmd.run 'echo before'")).toEqual({ web1: 'before' })
  const [keys, history] = [await brine('brine-key -F'), await brine('brine-run jobs.list_jobs')]

  await host.sh(`dpkg -i ${built}/new/brine-master_*.deb`)
  expect(await installed()).toMatch(/-2\n.*-1$/)
  expect(await brine('brine -t 60 web1 test.ping')).toEqual({ web1: true })

  await host.write('/srv/salt/brine/upgrade.sls', blockWith('installing.md', 'upgrade.sls'))
  await host.sh(`cp ${built}/new/brine-minion_*.deb /srv/salt/brine/brine-minion.deb`)
  const { web1 } = await brine(blockWith('installing.md', 'state.apply brine.upgrade').trim())
  expect(Object.values(web1)).toMatchObject([{ result: true, changes: { 'brine-minion': {} } }])
  expect(await installed()).toMatch(/-2\n.*-2$/)

  expect(await brine("brine -t 60 web1 cmd.run 'echo after'")).toEqual({ web1: 'after' })
  expect(await brine('brine-key -F')).toEqual(keys)
  expect(await brine('brine-run jobs.list_jobs')).toMatchObject(history)
})
