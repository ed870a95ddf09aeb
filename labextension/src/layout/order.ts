import type { Column } from "./columns";
import { Tally } from "./ranges";

/** A column with the columns that hang on it. */
interface Branch {
  column: Column;
  depth: number;
  children: Branch[];
  /** The side of its parent that it is on: -1 or 1, and 0 for a root. */
  side: number;
  /** Its rough place from left to right, once it has a side. */
  place: number | null;
}

/** What choosing a side costs. */
const COST = { crossing: 4, wrongPort: 12, inwards: 2, neighbour: 1, unusualSide: 0.5 };

/**
 * Orders the columns, given heaviest first, from left to right. Each hangs on a column that it
 * has an edge to, on the side where it crosses least, with shorter branches inside longer ones.
 */
export function orderColumns(columns: readonly Column[], ranks: number): Column[] {
  const branches = new Map<Column, Branch>();
  const roots = growTrees(columns, branches);
  const sides = [new Side(ranks), new Side(ranks)];
  const pending = [...roots];
  for (const parent of pending) {
    chooseSides(parent, branches, sides);
    for (const child of parent.children) pending.push(child);
  }

  const ordered: Column[] = [];
  const stack: (Branch | Column)[] = roots.toReversed();
  for (let next = stack.pop(); next; next = stack.pop()) {
    if (!("children" in next)) {
      ordered.push(next);
      continue;
    }
    for (const child of next.children) if (child.side > 0) stack.push(child);
    stack.push(next.column);
    for (const child of next.children.toReversed()) if (child.side < 0) stack.push(child);
  }
  return inFormerOrder(ordered);
}

/** Leaves new columns where they are, and sorts the others among themselves. */
function inFormerOrder(ordered: readonly Column[]): Column[] {
  const known = ordered
    .filter((column) => column.formerPlace >= 0)
    .sort((a, b) => a.formerPlace - b.formerPlace);
  let next = 0;
  return ordered.map((column) => (column.formerPlace >= 0 ? known[next++] : column));
}

/** One tree per connected part. A column with no link to a tree yet waits for a neighbour. */
function growTrees(columns: readonly Column[], branches: Map<Column, Branch>): Branch[] {
  const roots: Branch[] = [];
  const waiting = new Set<Column>();
  const attach = (start: Column) => {
    const queue = [start];
    for (const column of queue) {
      const parent = bestParent(column, branches);
      const depth = parent ? parent.depth + 1 : 0;
      const branch = { column, depth, children: [], side: 0, place: parent ? null : 0 };
      branches.set(column, branch);
      (parent?.children ?? roots).push(branch);
      for (const { other } of column.links) if (waiting.delete(other)) queue.push(other);
    }
  };
  for (const column of columns) {
    if (roots.length === 0 || column.links.some(({ other }) => branches.has(other))) attach(column);
    else waiting.add(column);
  }
  for (const column of waiting) {
    waiting.delete(column);
    attach(column);
  }
  return roots;
}

/** The innermost linked column that is at least as long, or else the longest. */
function bestParent(column: Column, branches: Map<Column, Branch>): Branch | undefined {
  const merit = ({ column: { span }, depth }: Branch) =>
    span >= column.span ? column.span + depth : span;
  let best: Branch | undefined;
  for (const { other } of column.links) {
    const branch = branches.get(other);
    if (branch && (!best || merit(branch) > merit(best))) best = branch;
  }
  return best;
}

/** Leaves the children sorted from the outermost to the innermost. */
function chooseSides(parent: Branch, branches: Map<Column, Branch>, [left, right]: Side[]): void {
  const place = parent.place ?? 0;
  parent.children.reverse().sort((a, b) => b.column.span - a.column.span);
  for (const child of parent.children) {
    const { column } = child;
    let rightward = left.cost(column) - right.cost(column);
    // Lanes keep right and boxes left, so that the lanes of nested frames line up.
    if (place === 0) rightward += COST.unusualSide * (isLane(column) ? 1 : -1);
    else rightward += COST.inwards * Math.sign(place);
    const counted = new Set<Column>();
    for (const { other, side } of column.links) {
      if (other === parent.column) rightward += COST.wrongPort * side;
      else if (!counted.has(other)) {
        counted.add(other);
        rightward += COST.crossing * Math.sign((branches.get(other)?.place ?? place) - place);
      }
    }
    if (column.formerPlace >= 0 && parent.column.formerPlace >= 0) {
      rightward = column.formerPlace - parent.column.formerPlace || rightward;
    }
    child.side = rightward > 0 ? 1 : -1;
    child.place = place + child.side * 0.5 ** child.depth;
    (child.side > 0 ? right : left).add(column, parent.column, 1);
  }
  for (const { side, column } of parent.children) {
    (side > 0 ? right : left).add(column, parent.column, -1);
  }
}

function isLane(column: Column): boolean {
  return column.vertices.every((vertex) => vertex.width === 0);
}

/** What already lies on one side of a column. */
class Side {
  readonly #links: Tally;
  readonly #tops: Tally;
  readonly #bottoms: Tally;

  constructor(ranks: number) {
    this.#links = new Tally(ranks);
    this.#tops = new Tally(ranks);
    this.#bottoms = new Tally(ranks);
  }

  add(column: Column, parent: Column, count: number): void {
    for (const { other, gap } of column.links) if (other === parent) this.#links.add(gap, count);
    if (isLane(column)) return;
    this.#tops.add(column.top, count);
    this.#bottoms.add(column.bottom, count);
  }

  /** The cost of putting a column inside all of that. */
  cost(column: Column): number {
    const { top, bottom } = column;
    const crossings = Math.max(0, this.#links.before(bottom) - this.#links.before(top + 1));
    const neighbours = isLane(column)
      ? 0
      : this.#tops.before(bottom) - this.#bottoms.before(top + 1);
    return COST.crossing * crossings + COST.neighbour * neighbours;
  }
}
