/** The top-level keys of the parent loop and its tools. */
export const loopFields = {};
