import { split } from './text.ts'

/** The entities of XML and the commonest of HTML's. Any other name stays as it is written. */
const NAMED_ENTITIES = new Map(
  Object.entries({
    amp: '&',
    apos: "'",
    copy: '©',
    euro: '€',
    gt: '>',
    hellip: '…',
    laquo: '«',
    lt: '<',
    mdash: '—',
    nbsp: '\xa0',
    ndash: '–',
    quot: '"',
    raquo: '»',
    reg: '®',
    trade: '™',
  }),
)

export function unescapeHtml(text: string): string {
  return text.replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (whole, digits?: string, name = '') => {
    if (digits === undefined) return NAMED_ENTITIES.get(name) ?? whole
    const code = Number(`0${digits}`)
    return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : '\ufffd'
  })
}

/** Drops comments and tags, folds whitespace and resolves entities. */
export function stripTags(html: string): string {
  const text = removeBetween(removeBetween(html, '<!--', '-->'), '<', '>')
  return unescapeHtml(split(text, undefined, -1, 'left').join(' '))
}

function removeBetween(text: string, open: string, close: string): string {
  let kept = ''
  for (let position = 0; ; ) {
    const start = text.indexOf(open, position)
    const end = start < 0 ? -1 : text.indexOf(close, start)
    if (end < 0) return kept + text.slice(position)
    kept += text.slice(position, start)
    position = end + close.length
  }
}
