import { refine, text } from '../../shared/params/types.ts'

/** Text that is bound for one line of a system file, where a line break would forge a second. */
export const line = refine(text, 'text on one line', (value) => (/[\0\n\r]/.test(value) ? undefined : value))

/** One field of such a line, or an operand of a program. */
export const word = refine(text, 'one word that does not start with a dash', (value) =>
  /^(-|$)|[\s\p{Cc}]/u.test(value) ? undefined : value,
)
