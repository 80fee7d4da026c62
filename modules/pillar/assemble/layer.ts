import { hash } from 'node:crypto'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { mergeInPlace } from '../../../shared/data/values/merge.ts'
import { repr } from '../../../shared/data/values/repr.ts'
import { isNumeric, magnitude, type Value } from '../../../shared/data/values/value.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import type { Secrets } from '../../../shared/secrets/secrets.ts'
import type { PillarSettings } from '../settings.ts'

interface PieceHead {
  /** Stands for the key; see `slotOf`. */
  readonly slot: string
  /** Pieces with one id have one value. */
  readonly id: string
  readonly shape: 'dict' | 'list' | 'scalar'
  /** Only in a compile that is traced: all that was given for this key, overridden or not, in the order of merging. */
  readonly sources?: readonly Source[]
}

/** One top-level key of one part. */
export interface Source {
  readonly part: string
  /** The keys that includes have put it under. */
  readonly under: readonly string[]
  /** A dict with that one key. */
  readonly bytes: Uint8Array
}

/** `bytes` is a dict with that one key. */
export interface EncodedPiece extends PieceHead {
  readonly bytes: Uint8Array
  /** The parts of its value that came out of gpg. */
  readonly secrets: readonly Secret[]
}

/**
 * One top-level key of pillar and its value, either encoded or as a recipe over other pieces. Merging only writes
 * recipes, so a master's main thread can assemble a pillar without looking inside it.
 */
export type Piece =
  | EncodedPiece
  | (PieceHead & { readonly merged: readonly Piece[]; readonly mergeLists: boolean })
  | (PieceHead & { readonly key: string; readonly contents: readonly Piece[] })

/** A dict, as pieces by slot. */
export type Layer = ReadonlyMap<string, Piece>

export const EMPTY_LAYER: Layer = new Map()

/** Text that is the same for two keys just when a dict takes them for one. */
export function slotOf(key: Value): string {
  if (typeof key === 'string') return `:${key}`
  return `=${isNumeric(key) ? magnitude(key) : repr(key)}`
}

export function splitIntoPieces(data: Dict, decrypted: Secrets): EncodedPiece[] {
  return Array.from(data, ([key, value]) => {
    const bytes = encodeValue(new Dict([[key, value]]))
    const shape = value instanceof Dict ? 'dict' : Array.isArray(value) ? 'list' : 'scalar'
    const secrets = decrypted.foundIn(value)
    // Caches go by id, and the same value may be a secret in one file and plain in another.
    const id = secrets.length === 0 ? digest(bytes) : digest(encodeValue([bytes, ...secrets]))
    return { slot: slotOf(key), id, shape, bytes, secrets }
  })
}

/** Those of all that a piece is made from, even what a merge overrides. */
export function secretsOf(piece: Piece): readonly Secret[] {
  if ('bytes' in piece) return piece.secrets
  return ('contents' in piece ? piece.contents : piece.merged).flatMap(secretsOf)
}

/** A piece whose recipe has been carried out. It keeps no secret that was overridden, since it goes to a minion. */
export function encodedAs(piece: Piece, bytes: Uint8Array): EncodedPiece {
  const { slot, id, shape } = piece
  const encoded = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  return { slot, id, shape, bytes, secrets: secretsOf(piece).filter((secret) => encoded.includes(Buffer.from(secret))) }
}

export function layerOf(pieces: readonly Piece[]): Layer {
  return new Map(pieces.map((piece) => [piece.slot, piece]))
}

/** Later layers win. */
export function mergeLayers(layers: readonly Layer[], settings: PillarSettings): Layer {
  if (layers.length <= 1) return layers[0] ?? EMPTY_LAYER
  const strategy = settings.pillar_source_merging_strategy
  // Without the yamlex renderer nothing can be marked for aggregation, which leaves `aggregate` replacing whole keys.
  const replaces = strategy === 'overwrite' || strategy === 'aggregate'
  const mergeLists = settings.pillar_merge_lists && strategy !== 'none'
  const merged = new Map<string, Piece>()
  for (const layer of layers) {
    for (const [slot, later] of layer) {
      const earlier = merged.get(slot)
      const piece = earlier === undefined || replaces ? later : mergePieces(earlier, later, mergeLists)
      merged.set(slot, earlier?.sources ? { ...piece, sources: earlier.sources.concat(later.sources ?? []) } : piece)
    }
  }
  return merged
}

function mergePieces(earlier: Piece, later: Piece, mergeLists: boolean): Piece {
  const { slot, shape } = later
  const combines = shape === earlier.shape && (shape === 'dict' || (shape === 'list' && mergeLists))
  if (!combines || earlier.id === later.id) return later
  // Kept flat, since thousands of files may add to one key.
  const merged = ('merged' in earlier ? earlier.merged : [earlier]).concat(later)
  return { slot, shape, id: digest(`merge ${mergeLists} ${earlier.id} ${later.id}`), merged, mergeLists }
}

export function nestLayer(key: string, layer: Layer): Layer {
  const contents = [...layer.values()]
  const piece: Piece = { slot: slotOf(key), shape: 'dict', id: digest(`nest ${layerId(layer)} ${key}`), key, contents }
  const sources = contents
    .flatMap((each) => each.sources ?? [])
    .map((each) => ({ ...each, under: [key, ...each.under] }))
  return layerOf([sources.length === 0 ? piece : { ...piece, sources }])
}

/** A part's data, marked so that merges keep track of where each key came from. */
export function traced(layer: Layer, part: string): Layer {
  return layerOf(
    Array.from(layer.values(), (piece) =>
      'bytes' in piece ? { ...piece, sources: [{ part, under: [], bytes: piece.bytes }] } : piece,
    ),
  )
}

export function layerId(layer: Layer): string {
  return digest(Array.from(layer.values(), ({ id }) => id).join())
}

/** Decodes and merges. The result shares nothing with any other. */
export function evaluate(pieces: Iterable<Piece>): Dict {
  const data = new Dict()
  data.ordered = true
  for (const piece of pieces) data.update(evaluatePiece(piece))
  return data
}

export function evaluatePiece(piece: Piece): Dict {
  if ('bytes' in piece) return decodeDict(piece.bytes)
  if ('contents' in piece) return new Dict([[piece.key, evaluate(piece.contents)]])
  const { merged, mergeLists } = piece
  return merged.reduce((data, next) => mergeInPlace(data, evaluatePiece(next), { mergeLists }), new Dict())
}

export function digest(data: string | Uint8Array): string {
  return hash('sha256', data, 'base64')
}
