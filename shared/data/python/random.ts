import { hash, randomBytes } from 'node:crypto'
import { BrineError } from '../../base/errors/brine-error.ts'

const WORDS = 624
const SHIFT = 397

/**
 * Python's `random.Random`: MT19937 with Python's seeding and its way of drawing ranges. Trees pick a minion's cron
 * minute from a seed, and that minute must not move when Brine takes over. Not for secrets.
 */
export class PythonRandom {
  readonly #state = new DataView(new ArrayBuffer(WORDS * 4))
  #index = WORDS

  constructor(seed: string | number | bigint = randomBytes(32).toString('hex')) {
    const key = wordsOf(typeof seed === 'string' ? numberFromText(seed) : BigInt(seed))
    const mix = (index: number, factor: number): number => {
      const previous = this.#word(index - 1)
      return Math.imul(previous ^ (previous >>> 30), factor)
    }
    this.#setWord(0, 19650218)
    for (let index = 1; index < WORDS; index++) this.#setWord(index, mix(index, 1812433253) + index)
    let position = 1
    const stir = (factor: number, addend: number): void => {
      this.#setWord(position, (this.#word(position) ^ mix(position, factor)) + addend)
      if (++position < WORDS) return
      this.#setWord(0, this.#word(WORDS - 1))
      position = 1
    }
    for (let step = 0; step < Math.max(WORDS, key.length); step++)
      stir(1664525, (key[step % key.length] ?? 0) + (step % key.length))
    for (let step = 1; step < WORDS; step++) stir(1566083941, -position)
    this.#setWord(0, 0x80000000)
  }

  /** `randrange(limit)`. */
  below(limit: number): number {
    if (!(limit > 0 && Number.isSafeInteger(limit))) throw new BrineError('invalid', 'the range is empty, or too large')
    const bits = limit.toString(2).length
    for (;;) {
      const drawn = bits <= 32 ? this.#next() >>> (32 - bits) : this.#next() + (this.#next() >>> (64 - bits)) * 2 ** 32
      if (drawn < limit) return drawn
    }
  }

  sample<T>(items: readonly T[], size: number): T[] {
    if (size < 0 || size > items.length) throw new BrineError('invalid', 'Sample larger than population or is negative')
    // Python picks between two methods by which needs less memory, and they draw differently.
    const poolLimit = 21 + (size > 5 ? 4 ** Math.ceil(Math.log(size * 3) / Math.log(4)) : 0)
    const chosen = new Set<number>()
    const pool = items.length <= poolLimit ? [...items.keys()] : undefined
    while (chosen.size < size) {
      const drawn = this.below(pool?.length ?? items.length)
      chosen.add(pool?.[drawn] ?? drawn)
      pool?.copyWithin(drawn, -1).pop()
    }
    return [...chosen].flatMap((index) => items.slice(index, index + 1))
  }

  #next(): number {
    if (this.#index === WORDS) this.#twist()
    let value = this.#word(this.#index++)
    value ^= value >>> 11
    value ^= (value << 7) & 0x9d2c5680
    value ^= (value << 15) & 0xefc60000
    return (value ^ (value >>> 18)) >>> 0
  }

  #twist(): void {
    for (let index = 0; index < WORDS; index++) {
      const joined = (this.#word(index) & 0x80000000) | (this.#word(index + 1) & 0x7fffffff)
      this.#setWord(index, this.#word(index + SHIFT) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0))
    }
    this.#index = 0
  }

  #word(index: number): number {
    return this.#state.getUint32((index % WORDS) * 4)
  }

  #setWord(index: number, value: number): void {
    this.#state.setUint32(index * 4, value)
  }
}

/** Salt's `sample` and `shuffle` seed with the hash of their seed. */
export function sample<T>(items: readonly T[], size: number, seed?: string): T[] {
  const hashed = seed === undefined ? undefined : hash('sha512', seed)
  return new PythonRandom(hashed).sample(items, size)
}

function numberFromText(text: string): bigint {
  return BigInt(`0x${Buffer.from(text).toString('hex')}${hash('sha512', text)}`)
}

/** The 32-bit words of a number's magnitude, lowest first. */
function wordsOf(number: bigint): number[] {
  const words: number[] = []
  let rest = number < 0n ? -number : number
  do {
    words.push(Number(rest & 0xffffffffn))
    rest >>= 32n
  } while (rest > 0n)
  return words
}
