import { type Block, type Item, itemsOf } from "./blocks";
import type { Folds } from "./folds";
import type { Graph } from "./graph";
import { Presence, presenceOfRows } from "./presence";
import { type Results, resultsOf } from "./results";
import { chooseScopes, type Scopes } from "./scopes";
import type { DiffState, GraphState, Row } from "./types";

const FEWEST_IN_OUTLINE = 4;
const MOST_PARALLEL_EDGES = 4;

interface Nested {
  parent: number;
  depth: number;
}

export interface ExprNode extends Nested {
  kind: "expr";
  row: Row;
  /** The slots whose operands are drawn inside this box. */
  inlined: number[];
}

export interface OutputNode extends Nested {
  kind: "output";
  row: Row;
  name: string;
}

export interface BlockNode extends Nested {
  kind: "frame" | "folded";
  block: Block;
  /** The values that leave a folded block. */
  results: Row[];
}

export type SceneNode = ExprNode | OutputNode | BlockNode;

export interface SceneEdge {
  source: number;
  target: number;
  /** The row whose value it carries, or the first of them if it is a bundle. */
  value: Row;
  state: DiffState;
}

/** What there is to draw of a graph, given what is folded and hidden. Nodes are in layout order. */
export interface Scene {
  graph: Graph;
  scopes: Scopes;
  presence: Uint8Array;
  nodes: SceneNode[];
  edges: SceneEdge[];
  /** The box that is, or holds, each row; -1 if there is none. */
  nodeOfRow: Int32Array;
  /** The edge that draws each slot, or -1. */
  edgeOfSlot: Int32Array;
}

export function buildScene(graph: Graph, state: GraphState, folds: Folds): Scene {
  const scene: Scene = {
    graph,
    scopes: chooseScopes(graph, state.scopes),
    presence: presenceOfRows(graph, state),
    nodes: [],
    edges: [],
    nodeOfRow: new Int32Array(graph.size).fill(-1),
    edgeOfSlot: new Int32Array(graph.data.operands.length).fill(-1),
  };
  const results = resultsOf(graph);
  if (results.implied >= 0) scene.presence[results.implied] = Presence.absent;
  const foldsStretches = graph.data.diff && state.foldUnchanged && !state.neighbourhood;
  addNodes(scene, folds, foldsStretches ? folds.stretchFolder(graph) : (items) => items);
  // A neighbourhood shows pieces of blocks, which may be alike where the blocks are not.
  for (const node of state.neighbourhood ? scene.nodes : []) {
    if ("block" in node) node.block.repeat = undefined;
  }
  addEdges(scene);
  addOutputs(scene, results);
  addResults(scene);
  bundleEdges(scene);
  return scene;
}

/** Folds as much as leaves enough boxes to tell the graph's outline. */
export function foldToOutline(graph: Graph, state: GraphState, folds: Folds): void {
  for (let depth = 0; ; depth++) {
    folds.foldToDepth(depth);
    const { nodes } = buildScene(graph, state, folds);
    const folded = nodes.filter(
      (node) => node.kind === "folded" && node.block.scope?.kind !== "unused",
    );
    const ops = nodes.filter((node) => node.kind === "expr" && graph.data.kind[node.row] === "op");
    if (folded.length === 0 || folded.length + ops.length >= FEWEST_IN_OUTLINE) return;
  }
}

function addNodes(scene: Scene, folds: Folds, foldStretches: (items: Item[]) => Item[]): void {
  const { graph, nodes, nodeOfRow, presence } = scene;
  const stack: { item: Item; parent: number; depth: number }[] = [];
  const open = (block: Block, parent: number, depth: number) => {
    const items = foldStretches(itemsOf(block, graph, scene.scopes));
    for (const item of items.toReversed()) stack.push({ item, parent, depth });
  };
  const rows = Array.from(graph.order).filter((row) => presence[row] === Presence.box);
  open({ scope: null, rows }, -1, 0);
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { item, parent, depth } = next;
    if (typeof item === "number") {
      nodeOfRow[item] = nodes.push({ kind: "expr", row: item, inlined: [], parent, depth }) - 1;
    } else if (folds.isFolded(item)) {
      for (const row of item.rows) nodeOfRow[row] = nodes.length;
      nodes.push({ kind: "folded", block: item, results: [], parent, depth });
    } else {
      open(item, nodes.length, depth + 1);
      nodes.push({ kind: "frame", block: item, results: [], parent, depth });
    }
  }
}

function addEdges({ graph, nodes, edges, nodeOfRow, edgeOfSlot, presence }: Scene): void {
  nodes.forEach((node, target) => {
    if (node.kind === "frame") return;
    const edgeOfValue = new Map<Row, number>();
    for (const row of rowsOf(node)) {
      for (const slot of graph.slotsOf(row)) {
        const value = graph.data.operands[slot];
        const source = nodeOfRow[value];
        if (presence[value] === Presence.inlined) {
          if (node.kind === "expr") node.inlined.push(slot);
          if (source < 0) nodeOfRow[value] = target;
        } else if (source >= 0 && source !== target) {
          const state = graph.stateOfSlot(slot);
          const edge = edgeOfValue.get(value) ?? edges.push({ source, target, value, state }) - 1;
          if (edges[edge].state !== state) edges[edge].state = "same";
          edgeOfValue.set(value, edge);
          edgeOfSlot[slot] = edge;
        }
      }
    }
  });
}

function addOutputs({ graph, nodes, edges, nodeOfRow }: Scene, { pills, implied }: Results): void {
  const counts = new Map<number, number>();
  for (const { row } of pills) counts.set(nodeOfRow[row], (counts.get(nodeOfRow[row]) ?? 0) + 1);
  const shared = new Map<number, number>();
  for (const { row, name } of pills) {
    const source = nodeOfRow[row];
    if (source < 0) continue;
    // The many outputs of a fold would make one very wide row, so they share a pill.
    const count = counts.get(source) ?? 0;
    const isShared = nodes[source].kind === "folded" && count > MOST_PARALLEL_EDGES;
    const state = graph.stateOf(row);
    const pill = { row, name: isShared ? `${count} outputs` : name, parent: -1, depth: 0 };
    const target = shared.get(source) ?? nodes.push({ kind: "output", ...pill }) - 1;
    if (isShared) shared.set(source, target);
    edges.push({
      source,
      target,
      value: row,
      state: state === "added" || state === "removed" ? state : "same",
    });
    if (implied >= 0) nodeOfRow[implied] = target;
  }
}

function addResults({ nodes, edges }: Scene): void {
  const seen = new Set<Row>();
  for (const { source, value } of edges) {
    const node = nodes[source];
    if (node.kind === "folded" && !seen.has(value)) node.results.push(value);
    seen.add(value);
  }
}

/** A fold may hand dozens of values to one box. One edge then stands for them all. */
function bundleEdges(scene: Scene): void {
  const { nodes, edges, edgeOfSlot } = scene;
  const parallel = new Map<string, number[]>();
  edges.forEach(({ source, target, state }, edge) => {
    if (nodes[source].kind !== "folded") return;
    const key = `${source} ${target} ${state}`;
    if (!parallel.get(key)?.push(edge)) parallel.set(key, [edge]);
  });
  const leaders = edges.map((_, edge) => edge);
  for (const bundle of parallel.values()) {
    if (bundle.length > MOST_PARALLEL_EDGES) for (const edge of bundle) leaders[edge] = bundle[0];
  }
  scene.edges = [];
  const kept: number[] = [];
  leaders.forEach((leader, edge) => {
    kept[edge] = leader === edge ? scene.edges.push(edges[edge]) - 1 : kept[leader];
  });
  scene.edgeOfSlot = edgeOfSlot.map((edge) => kept[edge] ?? -1);
}

export function rowsOf(node: SceneNode): readonly Row[] {
  return "block" in node ? node.block.rows : [node.row];
}
