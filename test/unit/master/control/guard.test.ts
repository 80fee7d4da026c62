import { expect, onTestFinished, test } from 'vitest'
import { Acl } from '../../../../master/control/access/acl.ts'
import { ExternalAuth } from '../../../../master/control/access/external-auth.ts'
import { Guard } from '../../../../master/control/access/guard.ts'
import { loadMasterConfig } from '../../../../master/core/config.ts'
import { LocalQueues } from '../../../../master/core/local-queues.ts'
import { NO_PEERS } from '../../../../master/core/peers.ts'
import { openStore } from '../../../../master/daemon/backends.ts'
import { buildParts } from '../../../../master/daemon/parts.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { encodeArguments } from '../../../../shared/protocol/job.ts'
import { KeyPair } from '../../../../shared/system/crypto/keys.ts'
import { silentLogger } from '../../../../shared/system/log/logger.ts'
import { scratch } from '../../../support/scratch.ts'

const SETTINGS = `
publisher_acl:
  ada: [{'web*': ['test\\..*']}, {db1: [test.ping]}]
  bob: ['.*']
publisher_acl_blacklist: {modules: [test.fib]}
`

const ada = { user: 'ada', restricted: true }
const bob = { user: 'bob', restricted: true }
const owner = { user: 'root', restricted: false }
const args = encodeArguments({ positional: [], named: new Dict() })

/** A master's parts, with nothing listening. */
async function rig() {
  const config = loadMasterConfig(scratch({ master: SETTINGS }), Dict.of({ root_dir: scratch() }))
  const store = await openStore(config)
  const acl = new Acl(config.options)
  const backends = { store, peers: NO_PEERS, queues: new LocalQueues(silentLogger) }
  const { fleet, handlers, server, files, renders } = await buildParts(config, acl, backends, silentLogger)
  onTestFinished(async () => {
    await Promise.all([server, files, renders].map((part) => part.close()))
    await store.close()
  })
  const accept = (id) =>
    fleet.ring.add({ id, state: 'accepted', algorithm: 'x25519', publicKey: new KeyPair().publicKey })
  for (const id of ['web1', 'web2', 'db1', 'db2']) await accept(id)
  const guard = new Guard(acl, new ExternalAuth(config.options), fleet, store)
  const permit = (operator, type, body) => guard.permit(operator, type, () => body)
  const answer = (operator, type, { question, resolved }) => handlers[type].answer(question, { ...operator, resolved })
  const ask = async (operator, type, body) => answer(operator, type, await permit(operator, type, body))
  const submit = (operator, fun, target, more = {}) =>
    ask(operator, 'submit', { fun, args, target, targetType: 'compound', ...more })
  return { handlers, accept, permit, answer, ask, submit }
}

const denied = { code: 'denied' }

test("of all types of request, a user who may run anything can use none on another's job, and list only their own", async () => {
  const { handlers, permit, ask, submit } = await rig()
  const [theirs, own] = [await submit(owner, 'test.ping', '*'), await submit(bob, 'test.ping', '*')]
  const permitted = async (operator, jid) => {
    const body = { jid, fun: 'test.ping', args, target: '*', targetType: 'glob' }
    const types = []
    for (const type of Object.keys(handlers)) {
      await permit(operator, type, body).then(
        () => types.push(type),
        (error) => expect(error).toMatchObject(denied),
      )
    }
    return types.sort()
  }
  expect(await permitted(bob, own.jid)).toEqual(['cancel', 'follow', 'job', 'jobs', 'progress', 'submit'])
  expect(await permitted(bob, theirs.jid)).toEqual(['jobs', 'submit'])
  expect(await permitted(owner, own.jid)).toEqual(Object.keys(handlers).sort())
  expect(await ask(bob, 'jobs', { limit: 9, user: 'root' })).toMatchObject([{ jid: own.jid, user: 'bob' }])
  expect(await ask(owner, 'jobs', { limit: 9 })).toHaveLength(2)
})

test('every minion that the target matches must be granted, and there must be one', async () => {
  const { submit, ask } = await rig()
  expect((await submit(ada, 'test.ping', 'web* or db1')).minions).toEqual(['db1', 'web1', 'web2'])
  for (const [fun, target, more] of [
    ['test.ping', '*'],
    ['test.ping', '*', { subset: 1 }],
    ['test.echo', 'db1'],
    ['cmd.run', 'web1'],
    ['test.ping,cmd.run', 'web1', { args: encodeArguments({ positional: [[], []], named: new Dict() }) }],
    ['test.ping', 'web9*'],
    ['test.ping', 'web9'],
  ])
    await expect(submit(ada, fun, target, more)).rejects.toMatchObject(denied)
  expect(await ask(owner, 'jobs', { limit: 9 })).toHaveLength(1)
})

test('the job goes to the minions that were authorised, even if the target has come to match more', async () => {
  const { permit, answer, accept } = await rig()
  const permitted = await permit(ada, 'submit', { fun: 'test.ping', args, target: '*1', targetType: 'glob' })
  await accept('vault1')
  expect((await answer(ada, 'submit', permitted)).minions).toEqual(['db1', 'web1'])
})

test('a user cannot probe pillar with a target', async () => {
  const { submit } = await rig()
  const canary = { target: 'password:a*', targetType: 'pillar' }
  await expect(submit(bob, 'test.ping', 'web1 or I@password:a*')).rejects.toThrow('target by pillar')
  await expect(submit(bob, 'test.ping', '*', { rollout: { canary } })).rejects.toThrow('target by pillar')
})

test("the blacklist holds for everyone, the master's user too", async () => {
  const { submit } = await rig()
  for (const operator of [bob, owner]) await expect(submit(operator, 'test.fib', '*')).rejects.toThrow('blacklist')
})
