import { routeThroughFunctions } from "./bindings";
import type { Column, DiffState, GraphData, GraphState, Row } from "./types";
import { groupUnusedConstants } from "./unused";

export type DiffSide = GraphState["diffSide"];

/** Whether something in this diff state is shown on this side. */
export function existsOn(side: DiffSide, state: DiffState): boolean {
  return !(side === "before" && state === "added") && !(side === "after" && state === "removed");
}

/** Checked `GraphData`, with the ways to walk it. A slot is an index into `operands`. */
export class Graph {
  readonly data: GraphData;
  readonly size: number;
  /** Operands before users, but for the edges that close a cycle. */
  readonly order: Int32Array;
  /** Each row's index in `order`. */
  readonly position: Int32Array;
  /** The row that each slot belongs to. */
  readonly userOfSlot: Int32Array;
  readonly #useStart: Int32Array;
  readonly #uses: Int32Array;

  constructor(given: GraphData) {
    check(given);
    const data = groupUnusedConstants(routeThroughFunctions(boxFoldedOps(given)));
    this.data = data;
    const { operands, operandStart } = data;
    this.size = data.id.length;
    this.userOfSlot = new Int32Array(operands.length);
    this.#useStart = new Int32Array(this.size + 1);
    this.#uses = new Int32Array(operands.length);
    for (let row = 0; row < this.size; row++) {
      for (let slot = operandStart[row]; slot < operandStart[row + 1]; slot++) {
        this.userOfSlot[slot] = row;
        if (operands[slot] >= 0) this.#useStart[operands[slot] + 1]++;
      }
    }
    for (let row = 0; row < this.size; row++) this.#useStart[row + 1] += this.#useStart[row];
    const next = this.#useStart.slice();
    for (let slot = 0; slot < operands.length; slot++) {
      if (operands[slot] >= 0) this.#uses[next[operands[slot]]++] = slot;
    }
    this.order = this.#postOrder();
    this.position = new Int32Array(this.size);
    this.order.forEach((row, index) => {
      this.position[row] = index;
    });
  }

  has(row: Row): boolean {
    return Number.isInteger(row) && row >= 0 && row < this.size;
  }

  stateOf(row: Row): DiffState {
    return this.data.diff?.state[row] ?? "same";
  }

  stateOfSlot(slot: number): DiffState {
    const { diff, operands } = this.data;
    if (!diff) return "same";
    const ends = [diff.state[this.userOfSlot[slot]], diff.state[operands[slot]]];
    return (
      ends.find((state) => state === "added" || state === "removed") ?? diff.operandState[slot]
    );
  }

  slotsOf(row: Row, side: DiffSide = "merged"): number[] {
    const { operands, operandStart } = this.data;
    const slots: number[] = [];
    for (let slot = operandStart[row]; slot < operandStart[row + 1]; slot++) {
      if (operands[slot] >= 0 && this.#shows(side, slot)) slots.push(slot);
    }
    return slots;
  }

  operandsOf(row: Row, side: DiffSide = "merged"): Row[] {
    return this.slotsOf(row, side).map((slot) => this.data.operands[slot]);
  }

  usersOf(row: Row, side: DiffSide = "merged"): Row[] {
    const users: Row[] = [];
    for (let use = this.#useStart[row]; use < this.#useStart[row + 1]; use++) {
      if (this.#shows(side, this.#uses[use])) users.push(this.userOfSlot[this.#uses[use]]);
    }
    return users;
  }

  /** The rows that `inside` reads from elsewhere, constants aside, and its own results. */
  boundaryOf(inside: readonly Row[]): { inputs: Row[]; outputs: Row[] } {
    const members = new Set(inside);
    const results = new Set(Array.from(this.data.outputs));
    const read = new Set(inside.flatMap((row) => this.operandsOf(row)));
    const escapes = (row: Row) =>
      results.has(row) || this.usersOf(row).some((u) => !members.has(u));
    return {
      inputs: [...read].filter((row) => !members.has(row) && this.data.kind[row] !== "constant"),
      outputs: inside.filter(escapes),
    };
  }

  #shows(side: DiffSide, slot: number): boolean {
    return side === "merged" || existsOn(side, this.stateOfSlot(slot));
  }

  #postOrder(): Int32Array {
    const { operands, operandStart } = this.data;
    const order = new Int32Array(this.size);
    const nextSlot = Int32Array.from(operandStart);
    const seen = new Uint8Array(this.size);
    const stack: Row[] = [];
    let count = 0;
    const visit = (row: Row) => {
      if (row < 0 || seen[row]) return;
      seen[row] = 1;
      stack.push(row);
    };
    for (let start = 0; start < this.size; start++) {
      visit(start);
      while (stack.length > 0) {
        const row = stack[stack.length - 1];
        if (nextSlot[row] < operandStart[row + 1]) visit(operands[nextSlot[row]++]);
        else order[count++] = stack.pop() as Row;
      }
    }
    return order;
  }
}

/** In a diff, an op that became a constant still has its old operands, so it needs a box. */
function boxFoldedOps(data: GraphData): GraphData {
  if (!data.diff) return data;
  const { operandStart } = data;
  const kind = Array.from(data.kind, (kind, row) =>
    kind === "constant" && operandStart[row + 1] > operandStart[row] ? "op" : kind,
  );
  return { ...data, kind };
}

function check(data: GraphData): void {
  const size = data.id.length;
  const expectLength = (name: string, column: Column<unknown> | undefined, length: number) => {
    if (column && column.length !== length) {
      throw new RangeError(`The graph's ${name} has ${column.length} entries, not ${length}`);
    }
  };
  const expectWithin = (name: string, column: Column<number>, least: number, end: number) => {
    for (let index = 0; index < column.length; index++) {
      if (!(column[index] >= least && column[index] < end)) {
        const range = `${least} to ${end - 1}`;
        throw new RangeError(`The graph's ${name}[${index}] is ${column[index]}, outside ${range}`);
      }
    }
  };
  const perRow = ["kind", "op", "family", "name", "type", "detail", "error", "group"] as const;
  for (const name of perRow) expectLength(name, data[name], size);
  expectLength("operandStart", data.operandStart, size + 1);
  expectLength("operands", data.operands, data.operandStart[size]);
  expectLength("diff.state", data.diff?.state, size);
  expectLength("diff.operandState", data.diff?.operandState, data.operands.length);
  expectWithin("operands", data.operands, -1, size);
  expectWithin("bindings", data.bindings?.map(({ parameter }) => parameter) ?? [], 0, size);
  expectWithin("outputs", data.outputs, 0, size);
  expectWithin("group", data.group ?? [], -1, data.groups?.length ?? 0);
  data.groups?.forEach(({ parent, label }, index) => {
    if (parent >= index) throw new RangeError(`The group ${label} comes before its parent`);
  });
}
