import { withoutNul } from '../sql.ts'

export function identifier(name: string): string {
  return `\`${withoutNul(name).replaceAll('`', '``')}\``
}

/** For a session in which backslashes are escapes, as the back end arranges. */
export function literal(value: string): string {
  return `'${withoutNul(value).replace(/['\\]/g, '$&$&')}'`
}

export function account(user: string, host: string): string {
  return `${literal(user)}@${literal(host)}`
}
