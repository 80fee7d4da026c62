import { createHmac } from 'node:crypto'
import {
  evaluatePiece,
  type Layer,
  layerOf,
  type Piece,
  secretsOf,
  splitIntoPieces,
} from '../../../../modules/pillar/assemble/layer.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { str } from '../../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../../shared/data/values/value.ts'
import type { Secret } from '../../../../shared/secrets/forms.ts'
import { MASK } from '../../../../shared/secrets/mask.ts'
import { stringsIn } from '../../../../shared/secrets/secret-keys.ts'
import { Secrets } from '../../../../shared/secrets/secrets.ts'
import type { SecretsIn } from '../../../../states/plan/verdict.ts'
import type { Cache, CacheBudget } from '../../../core/pillar/cache-budget.ts'

/** `secret` and 18 hex digits, in base64, since templates often decode a secret. */
const STAND_IN = /c2VjcmV0[A-Za-z\d]{24}/g
/** What the index of one secret's forms takes, roughly. */
const BYTES_PER_SECRET = 4000

interface Examined {
  /** Missing if the piece has none. */
  readonly secrets?: Secrets
  readonly disguised: Piece
}

/** Made-up values for secrets. Equal secrets get equal ones, and nothing else about a secret can be told from them. */
export class StandIns {
  readonly #pieces: Cache<Examined>

  /** `salt` is random, and lasts for one plan. `secretKeys` is the option `secret_keys`. */
  constructor(
    private readonly salt: Uint8Array,
    private readonly secretKeys: readonly string[],
    memory: CacheBudget,
  ) {
    this.#pieces = memory.newCache()
  }

  readonly of = (secret: string): string =>
    Buffer.from(`secret${createHmac('sha256', this.salt).update(secret).digest('hex').slice(0, 18)}`).toString('base64')

  /** The data with a stand-in wherever masking would hide something, or one of the `known` secrets is. */
  disguise(data: Dict, known: readonly Secret[]): Dict {
    const secrets = new Secrets(this.secretKeys).addUnderKeys(data).add(known)
    return this.#replace(data, secrets.mask(data, 'by key')) as Dict
  }

  disguiseLayer(layer: Layer): Layer {
    return layerOf(Array.from(layer.values(), (piece) => this.#examine(piece).disguised))
  }

  hasSecrets(layer: Layer): boolean {
    return [...layer.values()].some((piece) => this.#examine(piece).secrets !== undefined)
  }

  /** Looks for the secrets of these pillars and grains, and for stand-ins. */
  finder(layers: readonly Layer[], grains: Dict): SecretsIn {
    const pieces = layers.flatMap((layer) => [...layer.values()])
    const known = new Set(pieces.flatMap((piece) => this.#examine(piece).secrets ?? []))
    known.add(new Secrets(this.secretKeys).addUnderKeys(grains))
    return (values) =>
      new Secrets(this.secretKeys).add([...known].flatMap((secrets) => secrets.foundIn(values))).add(standInsIn(values))
  }

  #examine(piece: Piece): Examined {
    let examined = this.#pieces.get(piece.id)
    if (examined === undefined) {
      const data = evaluatePiece(piece)
      const secrets = new Secrets(this.secretKeys).addUnderKeys(data).add(secretsOf(piece))
      const { value: masked, hidden } = secrets.separate(data, 'by key')
      if (hidden.length === 0) examined = { disguised: piece }
      else {
        const replaced = this.#replace(data, masked) as Dict
        const [disguised = piece] = splitIntoPieces(replaced, new Secrets([]).add(standInsIn(replaced)))
        examined = { secrets, disguised }
      }
      this.#pieces.set(piece.id, examined, hidden.length * BYTES_PER_SECRET)
    }
    return examined
  }

  #replace(real: Value, masked: Value | undefined): Value {
    if (masked === real) return real
    if (real instanceof Dict && masked instanceof Dict) {
      const shown = [...masked]
      const replaced = new Dict(
        Array.from(real, ([key, item], index) => {
          const [shownKey, shownItem] = shown[index] ?? []
          return [this.#replace(key, shownKey), this.#replace(item, shownItem)]
        }),
      )
      replaced.ordered = real.ordered
      return replaced
    }
    const [items, shownItems] = [sequenceItems(real), sequenceItems(masked ?? null)]
    if (items !== undefined) return items.map((item, index) => this.#replace(item, shownItems?.[index]))
    const standIn = this.of(str(real))
    return typeof masked === 'string' ? masked.replaceAll(MASK, standIn) : standIn
  }
}

export function standInsIn(data: Value): string[] {
  return stringsIn(data).flatMap((text) => (typeof text === 'string' && text.match(STAND_IN)) || [])
}
