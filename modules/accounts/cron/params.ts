import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, refine, text } from '../../../shared/data/params/types.ts'
import { line } from '../../api/argument-types.ts'
import { IDENTIFIER_MARK } from './crontab.ts'

export const command = refine(text, 'a command on one line', (cmd) => line.read(cmd.trim()) || undefined)

export const timeField = refine(text, 'a field of a schedule, such as 5, */10, mon-fri or random', (field) =>
  /^[\w*,/:~-]+$/.test(field) ? field.toLowerCase() : undefined,
)

export const special = refine(text, 'a schedule such as @daily', (word) => (/^@[a-z]+$/.test(word) ? word : undefined))

const comment = refine(text, `text without ${IDENTIFIER_MARK}`, (note) =>
  note.includes(IDENTIFIER_MARK) || note.includes('\0') ? undefined : note.replace(/\r\n?/g, '\n'),
)

export const TIME_PARAMS = {
  minute: defaulted(timeField, '*', 'The minute. In any field, `random` or `LOW:HIGH` draws a number once.'),
  hour: defaulted(timeField, '*', 'The hour.'),
  daymonth: defaulted(timeField, '*', 'The day of the month.'),
  month: defaulted(timeField, '*', 'The month.'),
  dayweek: defaulted(timeField, '*', 'The day of the week.'),
}

export function scheduleOf<T>(fields: Record<keyof typeof TIME_PARAMS, T>): T[] {
  return [fields.minute, fields.hour, fields.daymonth, fields.month, fields.dayweek]
}

export const NOTE_PARAMS = {
  commented: defaulted(flag, false, 'Keeps the job in the crontab, but turned off.'),
  comment: optional(comment, 'A comment above the job.'),
}

export const VARIABLE_NAME = required(
  refine(text, 'the name of a variable', (name) => (/^[A-Za-z_][\w.-]*$/.test(name.trim()) ? name.trim() : undefined)),
  'The name of the variable.',
)

export const VARIABLE_VALUE = defaulted(line, '', 'Its value.')
