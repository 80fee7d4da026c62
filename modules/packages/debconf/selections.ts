import { BrineError } from '../../../shared/base/errors/brine-error.ts'

export interface Selection {
  readonly owner: string
  readonly question: string
  readonly type: string
  readonly value: string
}

/** Reads the format of `debconf-set-selections`, which `debconf-get-selections` writes. */
export function parseSelections(text: string): Selection[] {
  const lines = text.replace(/\\\r?\n[ \t]*/g, ' ').split(/\r?\n/)
  return lines.flatMap((line) => {
    const [, owner, question = '', type = '', value = ''] =
      /^\s*([^\s#]\S*)\s+(\S+)\s+(\S+)(?:\s(.*))?$/.exec(line) ?? []
    return owner === undefined ? [] : { owner, question, type, value: value.trim() }
  })
}

export function formatSelection({ owner, question, type, value }: Selection): string {
  if (![owner, question, type].every((word) => /^[^\s#]\S*$/.test(word)) || /[\r\n]|\\$/.test(value))
    throw new BrineError(
      'invalid',
      `debconf cannot take this answer to ${JSON.stringify(question)}: it must fit on one line`,
    )
  return `${owner} ${question} ${type} ${value}\n`
}
