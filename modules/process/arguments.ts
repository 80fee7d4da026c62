import { BrineError } from '../../shared/base/errors/brine-error.ts'

/** A name from a tree, on its way to a program that could take it for an option or for several lines. */
export function requireOperand(name: string, what: string): string {
  if (/^(-|\s*$)|\p{Cc}/u.test(name)) throw new BrineError('invalid', `${JSON.stringify(name)} is not a valid ${what}`)
  return name
}

/** `--name=value` for each value given, `--name` for true, and nothing for false or undefined. */
export function longOptions(
  options: Record<string, string | number | boolean | readonly string[] | undefined>,
): string[] {
  return Object.entries(options).flatMap(([name, given]) => {
    if (given === undefined || typeof given === 'boolean') return given ? [`--${name}`] : []
    return [given].flat().map((value) => `--${name}=${value}`)
  })
}
