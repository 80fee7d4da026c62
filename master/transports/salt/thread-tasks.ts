// What the transport does off the main thread: all use of the master's private key, and all work that grows with the
// size of a pillar or a result. Values cross between threads packed or encoded.
import { createHash, type KeyObject, sign } from 'node:crypto'
import { BrineError, messageOf, unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { parseArgumentList } from '../../../shared/cli/arguments.ts'
import { decodeDict, decodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { mergeInPlace } from '../../../shared/data/values/merge.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { partsOf } from '../../../shared/protocol/compound.ts'
import { type Call, decodeArguments, encodeArguments } from '../../../shared/protocol/job.ts'
import { MAX_REQUEST_BYTES } from '../../../shared/protocol/limits.ts'
import type { Answer } from '../../../shared/protocol/messages.ts'
import type { MineFinding } from '../../../shared/protocol/mine.ts'
import { fromPayload, realOfPayload, resultPayload, toPayload } from '../../../shared/protocol/payload.ts'
import type { PeerOutcome } from '../../../shared/protocol/peer-calls.ts'
import { namedPositionals, secretsToStore } from '../../../shared/secrets/arguments.ts'
import { maskEvent, type SentEvent } from '../../../shared/secrets/events.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import { maskResult } from '../../../shared/secrets/results.ts'
import { secretsUnderKeys } from '../../../shared/secrets/secret-keys.ts'
import { type Masked, Secrets } from '../../../shared/secrets/secrets.ts'
import { asksToUnmask, isStateRun } from '../../../shared/secrets/unmask.ts'
import type { Commit } from '../../../shared/system/files/git-pins.ts'
import { PackedPillars } from './packed-pillars.ts'
import { Cipher } from './wire/cipher.ts'
import { asBuffer, pack, packEntries, unpack, unpackRequest } from './wire/msgpack.ts'
import {
  decrypt,
  type EncryptionAlgorithm,
  encrypt,
  readPublicKey,
  SIGNING_HASHES,
  type SigningAlgorithm,
  signX931,
} from './wire/rsa.ts'

export type Tasks = ReturnType<typeof threadTasks>

export interface TaskRequest {
  readonly name: keyof Tasks
  readonly input: unknown
}

/** The minion that a reply is encrypted to, and the algorithms that it asked for. */
export interface Recipient {
  readonly publicKey: string
  readonly encryption: EncryptionAlgorithm
  readonly signing: SigningAlgorithm
}

interface Admission {
  readonly recipient: Recipient
  readonly publishKey: string
  readonly sessionKey: string
  /** The minion's challenge, encrypted to the master. */
  readonly token: Uint8Array | undefined
  /** The reply's fields that need no RSA. */
  readonly fields: Readonly<Record<string, string | number | undefined>>
}

interface Compiled {
  readonly pillar: Answer<'pillar'>
  readonly grains: Uint8Array
}

interface PillarReply extends Compiled {
  readonly recipient: Recipient
  readonly nonce: string
  /** An encoded dict, from `pillar=` on a command line. */
  readonly override: Uint8Array | undefined
}

interface Returned {
  readonly call: { readonly fun: string; readonly args: Uint8Array }
  /** As the minion packed it. */
  readonly result: Uint8Array
  readonly commits: readonly Commit[]
  readonly secrets: readonly Secret[]
}

/** The minion's token is a key in base64. Anything else is not given back, so that nobody can have the master decrypt at will. */
const TOKEN = /^[A-Za-z0-9+/]{75}=$/

export function threadTasks(privateKey: KeyObject, secretKeys: readonly string[]) {
  const signed = (data: Uint8Array, algorithm: SigningAlgorithm): Uint8Array =>
    sign(SIGNING_HASHES[algorithm], data, privateKey)

  const pillars = new PackedPillars(secretKeys)

  /** `inPillar` are those under the pillar's secret keys. */
  function secretsOf({ pillar, grains }: Compiled, inPillar: readonly Secret[]): Secret[] {
    return [...pillar.secrets, ...inPillar, ...secretsUnderKeys(decodeDict(grains), secretKeys)]
  }

  return {
    sign: ({ data, algorithm }: { data: Uint8Array; algorithm: SigningAlgorithm }) => signed(data, algorithm),

    /** The whole reply to the sign-in of an accepted minion. */
    admit({ recipient, publishKey, sessionKey, token, fields }: Admission): Uint8Array {
      const key = readPublicKey(recipient.publicKey)
      const toMinion = (text: string): Buffer => encrypt(key, Buffer.from(text), recipient.encryption)
      const reply = Dict.of({ ...fields, aes: toMinion(publishKey), session: toMinion(sessionKey) })
      reply.set('sig', signX931(privateKey, Buffer.from(createHash('sha256').update(publishKey).digest('hex'))))
      // A minion that knew another master's key encrypted its token to that. It may still trust this one by its signature.
      const challenge = token && decrypt(privateKey, token, recipient.encryption)?.toString('latin1')
      if (challenge !== undefined && TOKEN.test(challenge)) reply.set('token', toMinion(challenge))
      const load = pack(reply)
      return pack(Dict.of({ enc: 'clear', load, sig: signed(load, recipient.signing) }))
    },

    /** A request's load, packed again with its result as bytes. Undefined if it is not under this key. */
    open({ key, sealed }: { key: string; sealed: Uint8Array }): Uint8Array | undefined {
      const packed = new Cipher(key).decrypt(sealed)
      if (packed === undefined) return undefined
      const load = unpackRequest(packed)
      const repacked = pack(load)
      const result = load instanceof Dict ? load.get('return') : undefined
      if (repacked.length - (result instanceof Uint8Array ? result.length : 0) > MAX_REQUEST_BYTES)
        throw new BrineError('limit', `apart from a job's result, a request may take ${MAX_REQUEST_BYTES} bytes`)
      return repacked
    },

    /** The whole reply to a request for pillar, and the secrets that the minion will then have. */
    sealPillar(request: PillarReply): { reply: Uint8Array; secrets: Secret[] } {
      const { recipient, nonce, override } = request
      const { packed, secrets } = pillars.of(request.pillar.parts)
      const overrides = override === undefined ? new Dict() : decodeDict(override)
      const pillar = overrides.size === 0 ? packed : pack(overridden(request.pillar, overrides))
      const once = new Cipher()
      const key = encrypt(readPublicKey(recipient.publicKey), asBuffer(once.key), recipient.encryption)
      const data = packEntries([
        [pack('key'), pack(key)],
        [pack('pillar'), pillar],
        [pack('nonce'), pack(nonce)],
      ])
      const sealed = once.seal(Dict.of({ data, sig: signed(data, recipient.signing) }))
      const served = [...secretsOf(request, secrets), ...secretsUnderKeys(overrides, secretKeys)]
      return { reply: pack(Dict.of({ key, pillar: sealed })), secrets: served }
    },

    findSecrets: (compiled: Compiled) => secretsOf(compiled, secretsUnderKeys(assemble(compiled.pillar), secretKeys)),

    /** A result in the form that a Brine minion sends, and the call's arguments with their secrets named. */
    maskResult({ call: { fun, args }, result, commits, secrets: known }: Returned) {
      const call = { fun, ...decodeArguments(args) }
      const secrets = new Secrets(secretKeys).add([...known, ...(call.secrets ?? [])])
      const parts = unlessRefused(() => partsOf(call)) ?? [call]
      for (const part of parts) secrets.add(secretsToStore(part)).addUnderKeys([...namedPositionals(part), part.named])
      const marked = encodeArguments(secrets.markArguments(call))
      try {
        const { value, real, hidden } =
          parts.length > 1 ? maskEach(unpack(result), parts, secrets) : maskOne(unpack(result), call, secrets)
        const payload = resultPayload(
          hidden.length === 0 ? { value, commits } : { value, commits, real: { value: real, secrets: hidden } },
        )
        return { payload, args: marked, isKept: true }
      } catch (error) {
        if (!(error instanceof BrineError)) throw error
        const payload = toPayload(`ERROR: the job ran, but its result cannot be kept: ${messageOf(error)}`)
        return { payload, args: marked, isKept: false }
      }
    },

    maskEvents({ events, secrets }: { events: readonly SentEvent[]; secrets: readonly Secret[] }): SentEvent[] {
      const known = new Secrets(secretKeys).add(secrets)
      return events.map(({ tag, data }) => maskEvent(tag, decodeDict(data), known))
    },

    /** The arguments of a peer call, from Salt's encoded list of them, with the caller's secrets named. */
    readPeerArguments({ list, secrets }: { list: Uint8Array; secrets: readonly Secret[] }): Uint8Array {
      const given = parseArgumentList(sequenceItems(decodeValue(list)) ?? [])
      return encodeArguments(new Secrets(secretKeys).add(secrets).markArguments(given))
    },

    /** A result's real value, and the secrets in it. */
    packReal(payload: Uint8Array) {
      const { value, secrets } = realOfPayload(payload)
      return { packed: pack(value), secrets }
    },

    /** What `publish.full_data` gives, and the secrets in it. */
    packPeerResults(outcomes: readonly PeerOutcome[]) {
      const results = outcomes.flatMap(({ minion, payload }) =>
        payload ? [{ minion, ...realOfPayload(payload) }] : [],
      )
      const byMinion = new Dict(results.map(({ minion, value }) => [minion, Dict.of({ ret: value })]))
      return { packed: pack(byMinion), secrets: results.flatMap(({ secrets }) => secrets) }
    },

    /** What `mine.get` gives: values by minion, and if `byName`, first by name. */
    packMine({ findings, byName }: { findings: readonly MineFinding[]; byName: boolean }): Uint8Array {
      const byMinion = (found: readonly MineFinding[]): Dict =>
        new Dict(found.map(({ minion, payload }) => [minion, fromPayload(payload)]))
      if (!byName) return pack(byMinion(findings))
      const names = new Set(findings.map(({ name }) => name))
      return pack(new Dict([...names].map((name) => [name, byMinion(findings.filter((found) => found.name === name))])))
    },
  }
}

interface MaskedResult extends Masked {
  readonly real: Value
}

function maskOne(real: Value, call: Call, secrets: Secrets): MaskedResult {
  return {
    real,
    ...(asksToUnmask(call.fun, call.named) ? { value: real, hidden: [] } : maskResult(real, call, secrets)),
  }
}

/** The results of a compound call are by function, or under `multifunc_ordered`, in a list. */
function maskEach(results: Value, calls: readonly Call[], secrets: Secrets): MaskedResult {
  if (!(results instanceof Dict) && !Array.isArray(results)) return { real: results, ...secrets.separate(results) }
  const masked = (results instanceof Dict ? [...results] : [...results.entries()]).map(([key, result]) => {
    const call = calls.findLast(({ fun }, index) => key === fun || key === index)
    const one = call === undefined ? { real: result, ...secrets.separate(result) } : maskOne(result, call, secrets)
    return { key, ...(call !== undefined && isStateRun(call.fun) ? { ...one, real: one.value, hidden: [] } : one) }
  })
  const gathered = (form: 'value' | 'real'): Value =>
    results instanceof Dict ? new Dict(masked.map((each) => [each.key, each[form]])) : masked.map((each) => each[form])
  return { value: gathered('value'), real: gathered('real'), hidden: masked.flatMap(({ hidden }) => hidden) }
}

function assemble({ parts }: Answer<'pillar'>): Dict {
  return new Dict(parts.flatMap((part) => [...decodeDict(part)]))
}

function overridden(compiled: Answer<'pillar'>, override: Dict): Dict {
  const pillar = assemble(compiled)
  mergeInPlace(pillar, override)
  return pillar
}
