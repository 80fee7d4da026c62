/**
 * For connecting to a name with several addresses. Node gives up on each but the last after 250 ms, which a distant
 * server or one lost packet exceeds. This allows for two lost packets.
 */
export const PATIENT_WITH_EACH_ADDRESS = { autoSelectFamilyAttemptTimeout: 4000 }
