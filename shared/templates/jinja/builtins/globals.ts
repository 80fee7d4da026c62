import { invalid } from '../../../data/python/errors.ts'
import { expectInt } from '../../../data/python/expect.ts'
import { Markup } from '../../../data/python/markup.ts'
import { DICT_METHODS, updateDict } from '../../../data/python/methods/dict.ts'
import { bindMethod, methodsOn, methodTable, mutatorsOn } from '../../../data/python/methods/method.ts'
import { Range } from '../../../data/python/range.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import { checkItemCount } from '../../../data/python/size-limits.ts'
import { capitalize } from '../../../data/python/text.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { Tuple, type Value } from '../../../data/values/value.ts'
import { Namespace } from '../values/namespace.ts'
import { type Native, NativeFunction, native } from '../values/native.ts'

class Cycler extends ScriptObject {
  readonly typeName = 'Cycler'
  position = 0

  constructor(private readonly items: readonly Value[]) {
    super()
    if (items.length === 0) throw invalid('at least one item has to be provided')
  }

  next(): Value {
    const item = this.items[this.position] ?? null
    this.position = (this.position + 1) % this.items.length
    return item
  }

  override attribute(name: string): Value | undefined {
    if (name === 'current') return this.items[this.position]
    if (name === 'items') return new Tuple(this.items)
    return name === 'pos' ? this.position : bindMethod(CYCLER_METHODS, this, name)
  }
}

const CYCLER_METHODS = methodTable<Cycler>({
  next: methodsOn<Cycler>()([], (self) => self.next()),
  reset: mutatorsOn<Cycler>()([], (self) => {
    self.position = 0
  }),
})

class DictType extends NativeFunction {
  constructor() {
    super(
      'dict',
      native(['*sources', '**named'], (sources, named) => updateDict(new Dict(), sources, named)),
    )
  }

  override attribute(name: string): Value | undefined {
    return name === 'fromkeys' ? bindMethod(DICT_METHODS, new Dict(), name) : undefined
  }
}

function joiner(separator: Value): Value {
  let calls = 0
  return new NativeFunction(
    'joiner',
    native([], () => (calls++ === 0 ? '' : separator)),
  )
}

const LOREM =
  'lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore magna aliqua'

function loremIpsum(paragraphs: number, fewestWords: number, mostWords: number): string[] {
  if (fewestWords >= mostWords) throw invalid('lipsum() needs a min below its max')
  checkItemCount(paragraphs * Math.max(mostWords, 1))
  const words = LOREM.split(' ')
  const below = (bound: number): number => Math.floor(Math.random() * bound)
  return Array.from({ length: paragraphs }, () => {
    const length = fewestWords + below(mostWords - fewestWords)
    return `${capitalize(Array.from({ length }, () => words[below(words.length)]).join(' '))}.`
  })
}

const FUNCTIONS: Readonly<Record<string, Native>> = {
  range: native(['start', 'stop?', 'step?'], (first, stop, step = 1) =>
    stop === undefined
      ? new Range(0, expectInt(first), 1)
      : new Range(expectInt(first), expectInt(stop), expectInt(step)),
  ),
  namespace: native(['*sources', '**named'], (sources, named) => new Namespace(updateDict(new Dict(), sources, named))),
  cycler: native(['*items'], (items) => new Cycler(items)),
  joiner: native(['sep?'], (separator = ', ') => joiner(separator)),
  lipsum: native(['n?', 'html?', 'min?', 'max?'], (count = 5, html = true, fewest = 20, most = 100, context) => {
    context.noteImpure('lipsum')
    const paragraphs = loremIpsum(expectInt(count), expectInt(fewest), expectInt(most))
    return isTruthy(html) ? new Markup(paragraphs.map((text) => `<p>${text}</p>`).join('\n')) : paragraphs.join('\n\n')
  }),
}

export const BUILTIN_GLOBALS: ReadonlyMap<string, Value> = new Map(
  Object.entries(FUNCTIONS).map(([name, run]) => [name, new NativeFunction(name, run)]),
).set('dict', new DictType())
