import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { RUNNERS } from '../../master/automation/runners/catalog.ts'
import { refuseUnsupportedRunner } from '../../master/automation/runners/unsupported.ts'
import { Command } from '../../scripts/fleet/processes.ts'
import { installSalt, SaltHost } from '../../scripts/fleet/salt.ts'
import { json } from '../support/fleet.ts'
import { startSaltFleet, untilPresent } from '../support/salt.ts'
import { scratch } from '../support/scratch.ts'

const CORE_RUNNERS =
  `auth cache config doc error event fileserver git_pillar jobs manage mine pillar reactor salt saltutil sdb
  state survey test`.split(/\s+/)

/** Prints the flags that each command's --help shows, and the functions of the runners that are named. */
const LIST_NAMES = `
import json, re, sys
import salt.config, salt.loader, salt.utils.parsers as parsers

root, *wanted = sys.argv[1:]
flags = {}
for command, kind in {
    "salt": "SaltCMD", "salt-call": "SaltCall", "salt-run": "SaltRun", "salt-key": "SaltKey", "salt-cp": "SaltCP",
    "salt-master": "Master", "salt-minion": "Minion",
}.items():
    parser = getattr(parsers, kind + "OptionParser")()
    shown = [option for option in parser._get_all_options() if option.help != "SUPPRESSHELP"]
    flags[command] = [flag for option in shown for flag in option._short_opts + option._long_opts]
opts = salt.config.apply_master_config({"root_dir": root})
runners = [name for name in salt.loader.runner(opts) if name.split(".")[0] in wanted]
print(json.dumps({"flags": flags, "runners": runners}))
`

test("each flag of Salt's commands, and each of its core runners, is there or is refused by name", {
  timeout: 600_000,
}, async () => {
  const python = join(await installSalt('3006'), 'bin/python')
  const listed = await promisify(execFile)(python, ['-c', LIST_NAMES, scratch(), ...CORE_RUNNERS])
  const { flags, runners } = JSON.parse(listed.stdout)
  const empty = scratch()

  for (const [saltName, ofSalt] of Object.entries<string[]>(flags)) {
    const run = (...args: string[]) => new Command(saltName.replace('salt', 'brine'), ['-c', empty, ...args]).ended()
    const help = (await run('--help')).stdout
    const described = help.match(/(?<=^ {2}(?:-\w, )?)--?[\w-]+/gm) ?? []
    const others = help.split('More flags of')[1]?.match(/(?<= )--?[\w-]+/g) ?? []
    expect(ofSalt.length).toBeGreaterThan(10)
    expect
      .soft(
        ofSalt.filter((flag) => ![...described, ...others].includes(flag)),
        saltName,
      )
      .toEqual([])
    for (const flag of /^Not supported:.*/m.exec(help)?.[0].match(/--[\w-]+/g) ?? [])
      expect(await run(flag, 'x')).toMatchObject({
        status: 64,
        stderr: expect.stringContaining(`${flag} is not supported: `),
      })
  }

  expect(new Set(runners.map((name) => name.split('.')[0]))).toEqual(new Set(CORE_RUNNERS))
  // That one touches nothing, and so is left to Salt's Python.
  for (const name of runners.filter((each) => !RUNNERS.has(each) && each !== 'test.metasyntactic'))
    expect.soft(() => refuseUnsupportedRunner(name), name).toThrow(`${name} is not supported: `)
})

test('stock minions run compound calls, push files, and take them in pieces', { timeout: 1_200_000 }, async () => {
  const { master, retPort } = await startSaltFleet({
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'db: {password: hunter2-hunter2}' },
    master: { file_recv: true, file_recv_max_size: 3 },
  })
  const ids = ['3006', '3008'] as const
  for (const id of ids) {
    const host = SaltHost.minion(await installSalt(id), scratch(), `s${id}`, retPort)
    onTestFinished(() => host.stop())
    host.start()
  }
  await untilPresent(master, 's3006', 's3008')
  const onBoth = (value) => ({ s3006: value, s3008: value })

  const compound = ['*', 'test.echo,pillar.get', 'text=hi', ',', 'db:password']
  const real = await master.brine(...compound, '--out=json')
  expect([real.status, json(real)]).toEqual([0, onBoth({ 'test.echo': 'hi', 'pillar.get': 'hunter2-hunter2' })])
  expect((await master.brine(...compound)).stdout.match(/\*{10}|hunter2/g)).toEqual(['**********', '**********'])
  expect((await master.brine('*', 'test.ping,cmd.run', ',', 'exit 3')).status).toBe(1)

  const large = randomBytes(2_200_000)
  const folder = scratch({ large, larger: Buffer.alloc(3 * 2 ** 20 + 1) })
  for (const id of ['s3006', 's3008']) {
    const copy = join(folder, id)
    expect((await master.command('brine-cp', [id, join(folder, 'large'), copy]).ended()).status).toBe(0)
    expect(json(await master.brine(id, 'cp.push', copy, 'upload_path=/back', '--out=json'))).toEqual({ [id]: true })
    const pushed = join(master.folder, 'var/cache/brine/master/minions', id, 'files/back')
    expect(readFileSync(pushed).equals(large)).toBe(true)
  }
  expect(json(await master.brine('*', 'cp.push', join(folder, 'larger'), '--out=json'))).toEqual(onBoth(false))
})
