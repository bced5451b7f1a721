import { paymentsConfig } from './desk.ts';

export default paymentsConfig();
