import { truncate } from './python/numbers.ts'

/** The bytes in a size such as `10M` or `1.5 GiB`. With `metric`, `kB`, `MB` and so on are powers of 1000. */
export function parseSize(size: string, defaultUnit: string, metric: boolean): bigint | undefined {
  const [, figure = '', written = ''] = /^([\d.]*)\s*(.*)$/s.exec(size.trim()) ?? []
  const unit = (written || defaultUnit).toLowerCase()
  if (figure === '' || Number.isNaN(Number(figure)) || !/^(?:b|[kmgtpezy](?:i?b)?)$/.test(unit)) return undefined
  const scale = (metric && /^.b$/.test(unit) ? 1000n : 1024n) ** BigInt('bkmgtpezy'.indexOf(unit.charAt(0)))
  return figure.includes('.') ? BigInt(truncate(Number(figure) * Number(scale))) : BigInt(figure) * scale
}
