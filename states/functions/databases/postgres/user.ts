import { defineAbsence } from './define.ts'
import { defineRole } from './role.ts'

export const present = defineRole('User')
export const absent = defineAbsence('ROLE', 'User')
