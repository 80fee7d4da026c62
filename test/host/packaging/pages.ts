import { readFileSync } from 'node:fs'

/** The fenced blocks of a page of the manual, in order. */
export function blocksOf(page: string) {
  const found = readFileSync(`docs/${page}`, 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms)
  return [...found].map(([, language = '', text = '']) => ({ language, text }))
}

export function blockWith(page: string, words: string): string {
  const block = blocksOf(page).find(({ text }) => text.includes(words))
  if (block === undefined) throw new Error(`${page} no longer shows '${words}'`)
  return block.text
}

/** What a page shows as output, where `...` stands for anything. */
export function shownAs(text: string): RegExp {
  const parts = text.trimEnd().split(/\.\.\.\n?/)
  return new RegExp(parts.map((part) => part.replace(/[^\w\s]/g, '\\$&')).join('.*'), 's')
}
