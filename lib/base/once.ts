/** `compute`, run once for each argument. */
export function once<Argument, Value>(compute: (argument: Argument) => Value): (argument: Argument) => Value {
  const values = new Map<string, Value>();
  return (argument) => values.getOrInsertComputed(JSON.stringify(argument), () => compute(argument));
}
