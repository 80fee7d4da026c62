import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { secretsIn } from '../../../shared/secrets/stored.ts'
import { defineBackend } from '../../api/backend.ts'
import type { Context } from '../../api/context.ts'
import { issueToken, policiesOf, readIssuedToken } from './issue.ts'
import { ownSession, type Token, VaultSession } from './session.ts'
import { VaultSettings } from './settings.ts'
import { SecretStore } from './store.ts'

/** Vault as one run may use it. All that is read from it is noted as secret. */
export const vault = defineBackend<Pick<SecretStore, 'read' | 'list'>, SecretStore>((context) => {
  const { privateOpts = context.opts, noteSecret } = context.environment
  const settings = new VaultSettings(privateOpts)
  const isMinion = privateOpts.get('__role') === 'minion'
  const session = settings.isLocal
    ? ownSession(settings)
    : new VaultSession(() => (isMinion ? askMaster(settings, context) : issueHere(settings, context)))
  const store = new SecretStore(session, (data) => {
    for (const secret of secretsIn(data)) noteSecret?.(secret)
  })
  return { read: store, write: store }
})

/** The master knows who asks from the connection, so the place of Salt's signature is left empty. */
async function askMaster(settings: VaultSettings, context: Context): Promise<Token> {
  const { ttl = null, uses = null } = settings.limits
  const positional = [context.opts.get('id') ?? null, '', false, ttl, uses]
  const { value, failed } = await context.peer.run({ fun: 'vault.generate_token', positional, named: new Dict() })
  if (failed) throw new BrineError('failed', `the master could not issue a token for Vault: ${str(value)}`)
  return readIssuedToken(value, settings)
}

/** A minion's pillar is rendered with that minion's rights, and not with the master's. */
async function issueHere(settings: VaultSettings, context: Context): Promise<Token> {
  const id = str(context.opts.get('id') ?? '')
  const policies = await policiesOf(settings, { id, grains: context.grains, pillar: () => context.pillar() })
  return issueToken(settings, id, policies)
}
