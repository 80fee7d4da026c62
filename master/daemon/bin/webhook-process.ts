// Posts highstate reports for a master, which must never open one or wait for a receiver.

import { Returner } from '../../api/webhook/returner.ts'
import { serveMaster } from '../children/serve-master.ts'

serveMaster('the webhook', (caller) => void new Returner(caller).run())
