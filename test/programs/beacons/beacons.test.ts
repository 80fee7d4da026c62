import { execFileSync } from 'node:child_process'
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dataOf } from '../../../master/core/event.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { startFleet, until } from '../../support/fleet.ts'
import { run } from '../../support/jobs.ts'
import { scratch } from '../../support/scratch.ts'

test("memusage, ps, cert_info and journald fire with Salt's data, and all beacons can be turned off", async () => {
  const folder = scratch({ 'broken.crt': 'none', journal: '{"__CURSOR": "1", "SYSLOG_IDENTIFIER": "sshd"}\n' })
  const [soon, later] = [10, 100].map((days) => {
    const path = join(folder, `${days}.crt`)
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days ${days} -set_serial 7`.split(
      ' ',
    )
    const names = ['-subj', '/O=Acme, Inc./CN=www', '-addext', 'subjectAltName=DNS:www.example.org']
    execFileSync('openssl', [...request, ...names, '-keyout', join(folder, 'key'), '-out', path], { stdio: 'ignore' })
    return path
  })
  // It stands in for the journal, and gives its entries from the cursor on.
  const journalctl = `case $3 in --cursor=*) tail -n +\${3#*=} ${folder}/journal;; *) tail -n 1 ${folder}/journal; touch ${folder}/read;; esac`
  writeFileSync(join(folder, 'journalctl'), `#!/bin/sh\n${journalctl}\n`, { mode: 0o755 })
  const { master, minion } = await startFleet()
  const seldom = { interval: 600 }
  const beacons = {
    enabled: false,
    memusage: [{ percent: '0%' }, seldom],
    never: [{ beacon_module: 'memusage' }, { percent: 101 }],
    ps: [{ processes: { 'no-such': 'stopped', 'nor-this': 'running' } }, seldom],
    cert_info: [{ files: [join(folder, 'broken.crt'), soon, later, { [later]: { notify_days: 200 } }] }, seldom],
    journald: [{ services: { ssh: { SYSLOG_IDENTIFIER: 'sshd', PRIORITY: 6 } } }, { interval: 0.1 }],
  }
  await minion('a', { beacons }).start({ env: { PATH: `${folder}:${process.env.PATH}` } })
  await master.sees('a')
  async function fired() {
    const { position: end } = await master.client.ask('events', { patterns: [] })
    const events = []
    for await (const batch of master.client.stream('events', { patterns: ['salt/beacon/*'], after: 0 })) {
      events.push(...batch.events.map((event) => ({ tag: event.tag.slice(14), data: toPlain(dataOf(event)) })))
      if (batch.position >= end) return events
    }
  }

  expect((await run(master, 'a', 'beacons.list_available', 'return_yaml=False')).value).toContain('journald')
  expect(await fired()).toEqual([])
  expect((await run(master, 'a', 'beacons.enable')).value).toEqual({
    result: true,
    comment: 'Enabled beacons on minion.',
  })
  await until('the end of the journal to be read', () => existsSync(join(folder, 'read')))
  const entries = ['6', '3'].map((PRIORITY, index) => ({
    __CURSOR: `${index + 2}`,
    SYSLOG_IDENTIFIER: 'sshd',
    PRIORITY,
    MESSAGE: [104, 105],
  }))
  appendFileSync(join(folder, 'journal'), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''))

  await until('each to fire', async () => (await fired()).length >= 4)
  const certificate = {
    subject: 'O="Acme, Inc.",CN="www"',
    issuer_dict: { O: 'Acme, Inc.', CN: 'www' },
    notAfter: expect.stringMatching(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\dZ$/),
    notAfter_raw: expect.stringMatching(/^\d{14}Z$/),
    serial_number: 7,
    extensions: [{ ext_name: 'subjectAltName', ext_data: 'DNS:www.example.org' }],
    has_expired: false,
  }
  expect((await fired()).sort((a, b) => a.tag.localeCompare(b.tag))).toMatchObject([
    { tag: 'cert_info/', data: { certificates: [soon, later].map((cert_path) => ({ cert_path, ...certificate })) } },
    { tag: 'journald/ssh', data: { id: 'a', PRIORITY: 6, MESSAGE: 'hi' } },
    { tag: 'memusage/', data: { memusage: expect.any(Number) } },
    { tag: 'ps/', data: { 'no-such': 'Stopped' } },
  ])
  expect(minion('a').log).toContain('cannot read the certificate')

  await run(master, 'a', 'beacons.reset')
  expect((await run(master, 'a', 'beacons.list', 'return_yaml=False')).value.enabled).toBe(false)
  expect((await run(master, 'a', 'beacons.list', 'return_yaml=False', 'include_opts=False')).value).toEqual({})
})
