import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../../api/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { runWhenUnlocked } from '../apt/run-dpkg.ts'

export interface Selection {
  readonly owner: string
  readonly question: string
  readonly type: string
  readonly value: string
}

export const debconf = defineBackend((context) => {
  let selections: Promise<Selection[]> | undefined
  return {
    read: {
      selections(): Promise<Selection[]> {
        if (which('debconf-get-selections') === undefined)
          throw new BrineError('unavailable', 'reading debconf answers needs the package debconf-utils')
        selections ??= runChecked(['debconf-get-selections']).then(parseSelections)
        return selections
      },
    },
    write: {
      /** By standard input, since answers may be passwords. */
      async load(text: string): Promise<void> {
        selections = undefined
        await runWhenUnlocked(['debconf-set-selections'], context.log, { stdin: text })
      },
    },
    forget() {
      selections = undefined
    },
  }
})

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
