import { BrineError } from '../../../shared/errors/brine-error.ts'
import { blocked, type Plan } from '../../api/plan.ts'

/** An earlier state may be about to install the program or start the server that planning could not reach. */
export async function whenReachable(plan: () => Promise<Plan>): Promise<Plan> {
  try {
    return await plan()
  } catch (error) {
    if (error instanceof BrineError && ['unavailable', 'not_found'].includes(error.code)) return blocked(error.message)
    throw error
  }
}
