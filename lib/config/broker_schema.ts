/** The top-level keys of the broker. */
export const brokerFields = {};
