import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defineBackend } from '../../api/backend.ts'
import { runChecked } from '../../process/run-tool.ts'
import { which } from '../../process/which.ts'
import { runWhenUnlocked } from '../apt/run-dpkg.ts'
import { parseSelections, type Selection } from './selections.ts'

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
