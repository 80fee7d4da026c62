import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { dict, either, flag, integer, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { expandPattern, type PatternSubject } from './patterns.ts'
import { ownSession, type Token, tokenIn } from './session.ts'
import type { TokenLimits, VaultSettings } from './settings.ts'

export async function policiesOf(settings: VaultSettings, minion: PatternSubject): Promise<string[]> {
  const names: string[] = []
  for (const pattern of settings.policyPatterns) names.push(...(await expandPattern(pattern, minion)))
  return [...new Set(names.map((name) => name.trim().toLowerCase()))].filter(Boolean)
}

/** On a master: makes a token that has one minion's policies. */
export async function issueToken(
  settings: VaultSettings,
  id: string,
  policies: string[],
  asked: TokenLimits = {},
): Promise<Token> {
  // Vault would give such a token all the policies of the master.
  if (policies.length === 0) throw new BrineError('denied', `option 'vault:policies' has none for ${id}`)
  const { limits, tokenRole = '' } = settings
  const { ttl = limits.ttl, uses = limits.uses ?? 1 } = settings.minionsMaySetLimits ? asked : {}
  const meta = Dict.of({ 'saltstack-minion': id })
  const body = Dict.of({ policies, num_uses: uses, explicit_max_ttl: ttl, meta })
  const answer = await ownSession(settings).ask({ method: 'POST', path: `auth/token/create/${tokenRole}`, body })
  const token = tokenIn(answer, settings.server)
  return { ...token, uses: token.uses || uses }
}

/** As the runner `vault.generate_token` returns it, which Salt's minions read too. */
export function describeToken({ server, value, uses, seconds }: Token): Dict {
  return Dict.of({
    token: value,
    lease_duration: seconds,
    issued: Math.round(Date.now() / 1000),
    url: server.url,
    verify: server.verify ?? null,
    token_backend: 'session',
    namespace: server.namespace ?? null,
    uses,
  })
}

/** The reverse of `describeToken`. The minion's own `verify` wins, since a file of the master's may not be on this host. */
export function readIssuedToken(described: Value, settings: VaultSettings): Token {
  const subject = "the master's answer to vault.generate_token"
  const fields = readAs(dict, described, subject)
  const namespace = fields.get('namespace') ?? null
  return {
    server: {
      url: readAs(text, fields.get('url') ?? null, subject),
      namespace: namespace === null ? undefined : str(namespace),
      verify: settings.verify ?? readAs(either(flag, text), fields.get('verify') ?? true, subject),
    },
    value: readAs(text, fields.get('token') ?? null, subject),
    uses: readAs(integer, fields.get('uses') ?? 1, subject),
    seconds: readAs(integer, fields.get('lease_duration') ?? 0, subject),
  }
}
