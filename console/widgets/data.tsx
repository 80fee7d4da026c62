import type { Json } from '../../master/api/shapes.ts'
import { withoutEscapes } from '../api/escapes.ts'
import { useSome } from './page.tsx'

const LINES_SHOWN = 60
const ITEMS_SHOWN = 100
/** A minion may return megabytes without a line break. */
const LINE = /[^\n]{0,4000}\n|[^\n]{1,4000}/g

function hasParts(value: Json): boolean {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0
}

/** Any value from a minion, laid out much as the commands print it. */
export function Data({ value }: { value: Json }) {
  if (typeof value === 'string') return <Text text={value === '' ? "''" : value} />
  if (value === null) return <Text text="None" />
  if (typeof value === 'boolean') return <Text text={value ? 'True' : 'False'} />
  if (!hasParts(value)) return <Text text={JSON.stringify(value)} />
  return Array.isArray(value) ? <Items items={value} /> : <Fields entries={Object.entries(value)} />
}

export function Text({ text }: { text: string }) {
  const [lines, more] = useSome(withoutEscapes(text).match(LINE) ?? [], LINES_SHOWN)
  return (
    <div class="text">
      {lines.join('')}
      {more}
    </div>
  )
}

export function Fields({ entries }: { entries: readonly (readonly [string, Json])[] }) {
  const [shown, more] = useSome(entries, ITEMS_SHOWN)
  return (
    <>
      <dl class="fields">
        {shown.map(([name, value]) => {
          const isDiff = name === 'diff' && typeof value === 'string' && /^@@ /m.test(value)
          return (
            <div key={name} class={isDiff ? 'wide' : hasParts(value) ? 'nested' : undefined}>
              <dt>{name}</dt>
              <dd>{isDiff ? <Diff text={value} /> : <Data value={value} />}</dd>
            </div>
          )
        })}
      </dl>
      {more}
    </>
  )
}

function Items({ items }: { items: readonly Json[] }) {
  const [shown, more] = useSome(items, 6, 2 * ITEMS_SHOWN)
  return (
    <>
      <ul class="items">
        {shown.map((item, index) => (
          <li key={index}>
            <Data value={item} />
          </li>
        ))}
      </ul>
      {more}
    </>
  )
}

const DIFF_LINES: Readonly<Record<string, string>> = { '+': 'added', '-': 'removed', '@': 'hunk' }

export function Diff({ text }: { text: string }) {
  // The two lines that would name the files say nothing new.
  const [lines, more] = useSome(text.replace(/^---.*\n\+\+\+.*\n|\n$/g, '').split('\n'), LINES_SHOWN)
  return (
    <div class="diff">
      {lines.map((line, index) => (
        <div key={index} class={DIFF_LINES[line.charAt(0)]}>
          {line}
        </div>
      ))}
      {more}
    </div>
  )
}
