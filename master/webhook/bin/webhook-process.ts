// Posts highstate reports for a master, which must never open one or wait for a receiver.
import { serveMaster } from '../../children/serve-master.ts'
import { Returner } from '../returner.ts'

serveMaster('the webhook', (caller) => void new Returner(caller).run())
