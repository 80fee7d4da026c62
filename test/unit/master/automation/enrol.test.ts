// test/host/packaging/rpm-and-ssh.test.ts enrols real hosts.
import { expect, test } from 'vitest'
import { enrol } from '../../../../master/automation/bootstrap/enrol.ts'

test('no second id is given to a host, or to a clone that has its key', async () => {
  const master = { ask: (request) => Promise.reject(new Error(`got as far as ${request}`)) }
  const enrolment = { caller: { master }, keys: [], reached: new Map(), timeoutMs: 1000 }
  const attempt = (id, instance, finger) =>
    enrol(id, async () => `instance: ${instance}\nfinger: ${finger}\n`, enrolment)

  await expect(attempt('web1', 'one', 'aa:aa')).rejects.toThrow('got as far as addJoinToken')
  await expect(attempt('www', 'one', 'aa:aa')).rejects.toThrow('it is the same host as web1')
  await expect(attempt('web2', 'two', 'aa:aa')).rejects.toThrow('it has the same key as web1')
  await expect(attempt('web3', 'three', 'bb:bb')).rejects.toThrow('got as far as addJoinToken')
})
