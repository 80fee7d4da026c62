import { existsSync, readFileSync, writeFileSync } from 'node:fs'

/** The first row is the heading. */
export type Table = readonly (readonly string[])[]

export function markdownTable([heading = [], ...rows]: Table): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`
  return [line(heading), `${'|---'.repeat(heading.length)}|`, ...rows.map(line)].join('\n')
}

export function terminalTable(table: Table): string {
  const rows = table.map((cells) => cells.map((cell) => cell.replace(/`|\*\*/g, '')))
  const widthOf = (column: number): number => Math.max(...rows.map((cells) => cells[column]?.length ?? 0))
  const line = (cells: readonly string[]): string =>
    cells.map((cell, column) => cell.padEnd(widthOf(column))).join('  ')
  return rows.map((cells) => line(cells).trimEnd()).join('\n')
}

/** Puts `text` between `<!-- NAME -->` and `<!-- /NAME -->` in a Markdown file, or adds all three at its end. */
export function writeSection(path: string, name: string, text: string): void {
  const page = existsSync(path) ? readFileSync(path, 'utf8') : ''
  const section = `<!-- ${name} -->\n${text}\n<!-- /${name} -->`
  const marked = new RegExp(`<!-- ${name} -->.*<!-- /${name} -->`, 's')
  writeFileSync(path, marked.test(page) ? page.replace(marked, () => section) : `${page}${section}\n`)
}
