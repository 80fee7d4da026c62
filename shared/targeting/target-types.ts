export const TARGET_TYPES = [
  'glob',
  'list',
  'pcre',
  'grain',
  'grain_pcre',
  'pillar',
  'pillar_pcre',
  'pillar_exact',
  'ipcidr',
  'nodegroup',
  'compound',
] as const

export type TargetType = (typeof TARGET_TYPES)[number]

export function isTargetType(name: unknown): name is TargetType {
  return TARGET_TYPES.some((type) => type === name)
}

/** A target as it is written, not yet parsed. */
export interface TargetExpression {
  readonly target: string
  readonly targetType: TargetType
  readonly delimiter?: string
}
