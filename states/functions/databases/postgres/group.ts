import { defineAbsence } from './define.ts'
import { defineRole } from './role.ts'

export const present = defineRole('Group')
export const absent = defineAbsence('ROLE', 'Group')
