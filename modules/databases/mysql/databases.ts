import { type Args, optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { clause, field, type Query } from '../sql.ts'
import { identifier, literal } from './quote.ts'

export const DATABASE = {
  name: required(text, 'The database.'),
  character_set: optional(text, 'Its default character set.'),
  collate: optional(text, 'Its default collation.'),
}

export async function findDatabase(query: Query, name: string) {
  const [row] = await query(`
    SELECT default_character_set_name AS charset, default_collation_name AS sorting FROM information_schema.schemata
    WHERE CAST(schema_name AS BINARY) = CAST(IF(@@lower_case_table_names = 1, LOWER(${literal(name)}), ${literal(name)}) AS BINARY)`)
  return row && { character_set: field(row, 'charset'), collate: field(row, 'sorting') }
}

export function saveDatabase(verb: 'CREATE' | 'ALTER', { name, character_set, collate }: Args<typeof DATABASE>) {
  const settings = clause('CHARACTER SET', character_set, identifier) + clause('COLLATE', collate, identifier)
  return [`${verb} DATABASE ${identifier(name)}${settings}`]
}

export function dropDatabase(name: string): string[] {
  return [`DROP DATABASE ${identifier(name)}`]
}
