import { createSocket } from 'node:dgram'
import { Resolver } from 'node:dns/promises'
import { once } from 'node:events'
import { expect, onTestFinished, test, vi } from 'vitest'
import { qualifyName } from '../../../../modules/grains/names.ts'
import { SystemFiles } from '../../../../modules/grains/system-files.ts'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

const counted = (text) => [text.length, ...Buffer.from(text)]
const encodeName = (name) => [...name.split('.').flatMap(counted), 0]
const [A, NS, CNAME, PTR, MX, TXT, AAAA] = [1, 2, 5, 12, 15, 16, 28]

const ZONE = [
  ['web.test', A, [10, 0, 0, 1]],
  ['web.test', AAAA, [0x20, 1, 0x0d, 0xb8, ...Array(11).fill(0), 1]],
  ['www.test', CNAME, encodeName('web.test')],
  ['zone.test', NS, encodeName('web.test')],
  ['zone.test', MX, [0, 10, ...encodeName('web.test')]],
  ['zone.test', TXT, counted('v=spf1 -all')],
  ['1.0.0.10.in-addr.arpa', PTR, encodeName('web.test')],
]

/** Serves ZONE on loopback, and answers SERVFAIL for any name with `broken` in it. */
async function nameserver(delayMs = () => 0) {
  const timers: NodeJS.Timeout[] = []
  const socket = createSocket('udp4').on('message', (query, { port, address }) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5)
    const asked = ([name, type]) => question.equals(Buffer.from([...encodeName(name), 0, type, 0, 1]))
    const answers = ZONE.filter(asked).map(([, type, data]) => [
      0xc0,
      12,
      0,
      type,
      0,
      1,
      0,
      0,
      0,
      60,
      0,
      data.length,
      ...data,
    ])
    const code = question.includes('broken') ? 2 : answers.length > 0 ? 0 : 3
    const header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, answers.length, 0, 0, 0, 0]
    const reply = Buffer.from([...header, ...question, ...answers.flat()])
    timers.push(setTimeout(() => socket.send(reply, port, address), delayMs()))
  })
  await once(socket.bind(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    timers.forEach(clearTimeout)
    socket.close()
  })
  return `127.0.0.1:${socket.address().port}`
}

test.each([
  ['dig.A', ['web.test'], ['10.0.0.1']],
  ['dnsutil.A', ['web.test'], ['10.0.0.1']],
  ['dig.A', ['none.test'], []],
  ['dig.AAAA', ['web.test'], ['2001:db8::1']],
  ['dig.CNAME', ['www.test'], 'web.test.'],
  ['dig.NS', ['zone.test'], ['10.0.0.1']],
  ['dig.NS', ['zone.test', false], ['web.test.']],
  ['dig.MX', ['zone.test'], [['10', 'web.test.']]],
  ['dig.MX', ['zone.test', true], [['10', '10.0.0.1']]],
  ['dig.TXT', ['zone.test'], ['"v=spf1 -all"']],
  ['dig.PTR', ['10.0.0.1'], ['web.test.']],
  ['dig.A', ['broken.test'], expect.stringContaining('ERROR: DNS: queryA ESERVFAIL')],
])('%s %j', async (fun, args, expected) => {
  expect((await localMinion().run(fun, args, { nameserver: await nameserver() })).plain).toEqual(expected)
})

test('a serial number rises with each update', async () => {
  const minion = localMinion()
  await minion.run('grains.setval', ['dnsserial_zone', '2999010105'])
  expect((await minion.run('dnsutil.serial', ['zone', true])).value).toBe('2999010106')
  expect((await minion.run('dnsutil.serial', ['zone'])).value).toBe('2999010106')
})

test("a host's full name waits for a slow DNS once, and then outlasts its silence", async () => {
  let delayMs = 1200
  const server = await nameserver(() => delayMs)
  // resolv.conf cannot name a port.
  const { setServers } = Resolver.prototype
  const redirect = vi.spyOn(Resolver.prototype, 'setServers').mockImplementation(function (this: Resolver) {
    setServers.call(this, [server])
  })
  onTestFinished(() => redirect.mockRestore())
  const files = new SystemFiles(scratch({ 'etc/resolv.conf': 'nameserver 127.0.0.1\nsearch other test' }))
  const data = scratch()
  const named = { fqdn: 'web.test', addresses: ['10.0.0.1', '2001:db8::1'] }
  expect(await qualifyName(files, 'web', data)).toEqual(named)
  delayMs = 600_000
  expect(await qualifyName(files, 'web', data)).toEqual(named)
  delayMs = 0
  expect(await qualifyName(files, 'renamed', data)).toEqual({ fqdn: 'renamed', addresses: [] })
})
