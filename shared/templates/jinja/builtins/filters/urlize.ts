import { invalid } from '../../../../data/python/errors.ts'
import { escapeHtml } from '../../../../data/python/markup.ts'
import { compileRegex, RegexFlag } from '../../../../data/python/regex.ts'
import { withRegexTimeLimit } from '../../../../data/python/regex-time-limit.ts'
import { characters, sliceText } from '../../../../data/python/text.ts'

interface LinkOptions {
  /** The most characters of an address to show. */
  readonly limit: number | undefined
  readonly target: string | undefined
  readonly rel: string
  readonly extraSchemes: readonly string[]
}

const NAMED_HOST = String.raw`(https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})`
const BARE_HOST = String.raw`([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)`
const NUMERIC_HOST = String.raw`https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}])`
const WEB_ADDRESS = String.raw`(${NAMED_HOST}|${BARE_HOST}|${NUMERIC_HOST})(:\d{1,5})?([/?#]\S*)?`
const MAIL_ADDRESS = String.raw`\S+@\w[\w.-]*\.\w+`
const BRACKETS = [
  ['(', ')'],
  ['&lt;', '&gt;'],
] as const

/** Turns the addresses in escaped text into links. */
export function urlize(html: string, options: LinkOptions): string {
  if (!options.extraSchemes.every((scheme) => /^[\w.+-]{2,}:\/{0,2}$/.test(scheme)))
    throw invalid('extra_schemes holds something that is not a valid URI scheme prefix')
  return withRegexTimeLimit(() =>
    html.replace(/\S+/g, (word) => {
      const [before, address, after] = splitPunctuation(word)
      return before + link(address, options) + after
    }),
  )
}

/** Punctuation around an address is not part of it, except for brackets that close ones inside it. */
function splitPunctuation(word: string): [string, string, string] {
  const [, before = '', core = '', trailing = ''] = /^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$/.exec(word) ?? []
  let address = core
  let after = trailing
  for (const [open, close] of BRACKETS) {
    const opened = address.split(open).length - 1
    if (opened < address.split(close).length) continue
    for (let moved = 0; moved < opened && after.includes(close); moved++) {
      const end = after.indexOf(close) + close.length
      address += after.slice(0, end)
      after = after.slice(end)
    }
  }
  return [before, address, after]
}

function link(address: string, { limit, target, rel, extraSchemes }: LinkOptions): string {
  const relations = [...new Set(rel.match(/\S+/g))].sort().join(' ')
  const attributes = ` rel="${escapeHtml(relations).text}"${target ? ` target="${escapeHtml(target).text}"` : ''}`
  if (compileRegex(WEB_ADDRESS, RegexFlag.IGNORECASE).fullmatch(address)) {
    const isLong = limit !== undefined && characters(address).length > limit
    const shown = isLong ? `${sliceText(address, 0, limit)}...` : address
    return `<a href="${/^https?:\/\//.test(address) ? '' : 'https://'}${address}"${attributes}>${shown}</a>`
  }
  const mailbox = address.replace(/^mailto:/, '')
  if ((mailbox !== address || !/^www\.|^@|:/.test(address)) && compileRegex(MAIL_ADDRESS).fullmatch(mailbox))
    return `<a href="mailto:${mailbox}">${mailbox}</a>`
  const hasScheme = extraSchemes.some((scheme) => address !== scheme && address.startsWith(scheme))
  return hasScheme ? `<a href="${address}"${attributes}>${address}</a>` : address
}
