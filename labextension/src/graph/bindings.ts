import type { GraphData, Row } from "./types";

/** Moves each bound argument's edge from the call to the parameter that receives it. */
export function routeThroughFunctions(data: GraphData): GraphData {
  const { bindings = [], operands, operandStart, diff } = data;
  if (bindings.length === 0) return data;
  const userOfSlot = new Int32Array(operands.length);
  const slotsOf = (row: Row) =>
    Array.from(
      { length: operandStart[row + 1] - operandStart[row] },
      (_, i) => operandStart[row] + i,
    );
  for (let row = 0; row < data.id.length; row++) {
    userOfSlot.fill(row, operandStart[row], operandStart[row + 1]);
  }
  for (const { call, argument, parameter } of bindings) {
    const slot = slotsOf(call).find((s) => operands[s] === argument && userOfSlot[s] === call);
    if (slot !== undefined) userOfSlot[slot] = parameter;
  }

  const slots = [...userOfSlot.keys()].sort((a, b) => userOfSlot[a] - userOfSlot[b]);
  const starts = new Int32Array(operandStart.length);
  for (const user of userOfSlot) starts[user + 1]++;
  for (let row = 1; row < starts.length; row++) starts[row] += starts[row - 1];
  return {
    ...data,
    operandStart: starts,
    operands: slots.map((slot) => operands[slot]),
    diff: diff && { ...diff, operandState: slots.map((slot) => diff.operandState[slot]) },
  };
}
