export interface PemEntry {
  /** Such as `CERTIFICATE`. */
  readonly label: string
  /** The lines that say how a key in OpenSSL's older form is encrypted. */
  readonly headers: readonly string[]
  readonly der: Buffer
}

const DASHES = '-----'
const ENCRYPTION = /^\s*(Proc-Type: 4,ENCRYPTED)\s*(DEK-Info: (?:DES[\w-]*,[\dA-F]{16}|[\w-]+,[\dA-F]{32}))/

export function isPem(data: Buffer): boolean {
  return data.includes(`${DASHES}BEGIN`)
}

/** Line breaks may be missing, or be written as `\n`, as they are after a trip through the mine or a template. */
export function pemEntries(data: Buffer): PemEntry[] {
  const parts = data
    .toString('latin1')
    .replace(/\\[nr]/g, '\n')
    .split(DASHES)
  return parts.flatMap((part, index) => {
    const label = /BEGIN ([A-Z\d ]+)$/.exec(part.slice(-80))?.[1]
    if (label === undefined || parts[index + 2] !== `END ${label}`) return []
    const body = parts[index + 1] ?? ''
    const [encryption = '', ...headers] = ENCRYPTION.exec(body) ?? []
    const base64 = body.slice(encryption.length).replace(/\s/g, '')
    return /^[A-Za-z\d+/]+=*$/.test(base64) ? [{ label, headers, der: Buffer.from(base64, 'base64') }] : []
  })
}

export function formatPem({ label, headers, der }: PemEntry): string {
  const lines = der.toString('base64').match(/.{1,64}/g) ?? []
  const top = headers.length === 0 ? [] : [...headers, '']
  return [`${DASHES}BEGIN ${label}${DASHES}`, ...top, ...lines, `${DASHES}END ${label}${DASHES}`, ''].join('\n')
}

export function toPem(label: string, der: Buffer): Buffer {
  return Buffer.from(formatPem({ label, headers: [], der }))
}

/** The DER of data that is either that already, or PEM with an entry of such a label. */
export function derIn(data: Buffer, label: RegExp): Buffer | undefined {
  return isPem(data) ? pemEntries(data).find((entry) => label.test(entry.label))?.der : data
}
