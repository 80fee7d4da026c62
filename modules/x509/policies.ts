// Signing policies: what the minion that signs lays over a request.
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { nearest } from '../../shared/base/errors/suggest.ts'
import { dict, oneOrMore, readAs } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { parseTarget } from '../../shared/targeting/parse-target.ts'
import type { Context } from '../api/context.ts'
import { NAME_ATTRIBUTES, NESTING_TYPES, toName } from './formats/names.ts'
import { CONTENT_PARAMS, withCurrentNames } from './params.ts'

const OPTION = 'x509_signing_policies'

/** How long one minion waits for another in the course of signing. */
export const PEER_TIMEOUT_MS = 60_000

/** From the pillar, or else from wherever `config.get` finds it. Undefined if there is none of that name. */
export async function ownPolicy(name: string, context: Context): Promise<Dict | undefined> {
  const sources = [(await context.pillar()).get(OPTION), await context.call('config.get', [OPTION])]
  const written = sources.map((all) => (all instanceof Dict ? all.get(name) : undefined)).find(isTruthy)
  if (written === undefined) return undefined
  const parts = readAs(oneOrMore(dict), written, `the signing policy '${name}'`)
  const policy = withCurrentNames(new Dict(parts.flatMap((part) => [...part])))
  // Other unknown keys are passed over, as in Salt. This one would leave the policy open to every minion.
  const slip = policy.keys().find((key) => key !== 'minions' && nearest(str(key), ['minions']) !== undefined)
  if (slip !== undefined)
    throw new BrineError('invalid', `the signing policy '${name}' has '${str(slip)}'. Did you mean 'minions'?`)
  context.environment.secrets?.addUnderKeys(policy)
  return policy
}

/** Whatever the policy sets wins, also where the request says the same thing with another argument. */
export function applyPolicy(policy: Dict, requested: Dict): Dict {
  const settings = requested.copy()
  if (Object.keys(NAME_ATTRIBUTES).some((name) => policy.has(name))) settings.delete('subject')
  if (policy.has('days_valid')) settings.delete('not_after')
  const [asked, fixed] = [settings.get('subject'), policy.get('subject')]
  settings.update(policy)
  if (asked instanceof Dict && fixed instanceof Dict)
    settings.set('subject', withCurrentNames(asked).update(withCurrentNames(fixed)))
  if (Array.isArray(asked) && Array.isArray(fixed)) settings.set('subject', [...fixed, ...partsLeftOpen(fixed, asked)])
  return settings
}

/** Many programs go by the last common name of a subject, so a second one would override the policy's. */
function partsLeftOpen(fixed: Value[], asked: Value[]): Value[] {
  const typesIn = (parts: Value[]) => Array.from(toName(parts)).flatMap((part) => Array.from(part, ({ type }) => type))
  const taken = typesIn(fixed).filter((type) => !NESTING_TYPES.includes(type))
  return asked.filter((part) => !typesIn([part]).some((type) => taken.includes(type)))
}

/** What one minion may ask of another: the contents of a certificate, and never a path on the signer. */
export function remotePart(settings: Dict): Dict {
  const part = new Dict()
  for (const [key, value] of withCurrentNames(settings)) {
    const name = str(key)
    if (value === null) continue
    if (Object.hasOwn(CONTENT_PARAMS, name)) part.set(name, value)
    else if (name === 'public_key' || name === 'csr') {
      if (!(value instanceof Uint8Array) && !str(value).includes('-----BEGIN'))
        throw new BrineError('invalid', `${name} must be sent as DER or PEM`)
      part.set(name, value)
    }
  }
  return part
}

/** Whether a policy's `minions` takes in the caller. As in Salt, it is a wildcard unless it has an `@`. */
export async function isPermitted(minions: string, caller: string, context: Context): Promise<boolean> {
  const target = parseTarget(minions, minions.includes('@') ? 'compound' : 'glob')
  if (!target.needsGrains && !target.needsPillar) return target.matches({ id: caller })
  // Only the caller has its grains and pillar, so this is its own word.
  const call = { fun: 'match.compound', positional: [minions], named: new Dict() }
  const answers = await context.peer.publish(call, { target: caller, targetType: 'list' }, PEER_TIMEOUT_MS)
  return answers.get(caller)?.value === true
}
