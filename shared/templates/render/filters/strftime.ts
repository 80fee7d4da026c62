const DAY_MS = 86_400_000

const SHORTHANDS = new Map(
  Object.entries({
    c: '%a %b %e %H:%M:%S %Y',
    D: '%m/%d/%y',
    F: '%Y-%m-%d',
    h: '%b',
    r: '%I:%M:%S %p',
    R: '%H:%M',
    T: '%H:%M:%S',
    x: '%m/%d/%y',
    X: '%H:%M:%S',
  }),
)

type Field = string | readonly [figure: number, width: number, padding?: string]

/** Python's `strftime` for a local time with no zone, in the C locale. */
export function strftime(date: Date, format: string): string {
  const fields = fieldsOf(date)
  return format.replace(/%([-_0^]?)(.)/gs, (directive, flag: string, letter: string) => {
    const shorthand = SHORTHANDS.get(letter)
    const field = shorthand === undefined ? (fields[letter] ?? directive) : strftime(date, shorthand)
    if (typeof field === 'string') return flag === '^' ? field.toUpperCase() : field
    const [figure, width, padding = '0'] = field
    return String(figure).padStart(flag === '-' ? 0 : width, flag === '_' ? ' ' : flag === '0' ? '0' : padding)
  })
}

function fieldsOf(date: Date): Readonly<Record<string, Field>> {
  const name = (options: Intl.DateTimeFormatOptions): string => date.toLocaleString('en-US', options)
  const [year, hour, weekday] = [date.getFullYear(), date.getHours(), date.getDay()]
  const sinceMonday = (weekday + 6) % 7
  const day = dayOfYear(date)
  // An ISO week belongs to the year that holds its Thursday.
  const thursday = new Date(year, date.getMonth(), date.getDate() - sinceMonday + 3)
  return {
    a: name({ weekday: 'short' }),
    A: name({ weekday: 'long' }),
    b: name({ month: 'short' }),
    B: name({ month: 'long' }),
    C: [Math.floor(year / 100), 2],
    d: [date.getDate(), 2],
    e: [date.getDate(), 2, ' '],
    f: [date.getMilliseconds() * 1000, 6],
    g: [thursday.getFullYear() % 100, 2],
    G: [thursday.getFullYear(), 1],
    H: [hour, 2],
    I: [hour % 12 || 12, 2],
    j: [day + 1, 3],
    k: [hour, 2, ' '],
    l: [hour % 12 || 12, 2, ' '],
    m: [date.getMonth() + 1, 2],
    M: [date.getMinutes(), 2],
    n: '\n',
    p: hour < 12 ? 'AM' : 'PM',
    P: hour < 12 ? 'am' : 'pm',
    s: [Math.floor(date.getTime() / 1000), 1],
    S: [date.getSeconds(), 2],
    t: '\t',
    u: [sinceMonday + 1, 1],
    U: [Math.floor((day + 7 - weekday) / 7), 2],
    V: [Math.floor(dayOfYear(thursday) / 7) + 1, 2],
    w: [weekday, 1],
    W: [Math.floor((day + 7 - sinceMonday) / 7), 2],
    y: [year % 100, 2],
    Y: [year, 1],
    z: '',
    Z: '',
    '%': '%',
  }
}

/** Counted from 0. */
function dayOfYear(date: Date): number {
  return (Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) - Date.UTC(date.getFullYear(), 0, 1)) / DAY_MS
}
