/** Compares runs of digits of any length by value. */
export function compareDigits(a: string, b: string): number {
  return Math.sign(Number(BigInt(a) - BigInt(b)))
}

/** `[epoch:]upstream[-revision]`. rpm calls the last two the version and the release. */
export function splitVersion(version: string): { epoch: string; upstream: string; revision: string } {
  const [, epoch = '', upstream = '', revision = ''] = /^(?:(\d+):)?(.*?)(?:-([^-]*))?$/s.exec(version) ?? []
  return { epoch, upstream, revision }
}
