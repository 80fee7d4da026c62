/** Base64 in lines of 76 characters, each with its line break. */
export function base64Lines(data: string | Uint8Array): string {
  return Buffer.from(data)
    .toString('base64')
    .replace(/.{1,76}/g, '$&\n')
}

/** Writes every byte as `%XX`, except those of letters, digits and `_.~-`. */
export function percentEncode(data: string | Uint8Array): string {
  return Buffer.from(data)
    .toString('latin1')
    .replace(/[^\w.~-]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`)
}
