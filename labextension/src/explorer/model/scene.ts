/** What Python sends to be shown. `irviz/view/payload.py` writes it. */
import type { Family, GraphData, Group, Kind } from "../../graph/types";
import type { Finding, RowPair, Source, Trace, Verdict } from "../debug/model";

const SCENE_VERSION = 1;

export type Attribute = readonly [name: string, value: string];

/** Per row, with null where it is unknown. `dims` are the sizes taken for symbolic dimensions. */
export interface Cost {
  dims: Record<string, number>;
  /** Whether some shapes are unknown until the model is run. */
  needsRun: boolean;
  flops: (number | null)[];
  parameterBytes: (number | null)[];
  activationBytes: (number | null)[];
}

/** The columns that hold one value per expression. */
export interface Columns {
  id: number[];
  kind: Kind[];
  op: string[];
  family: Family[];
  name: string[];
  /** The name of the tensor, where it differs from that of its node. */
  tensor: string[];
  type: string[];
  detail: string[];
  attributes: Attribute[][];
  dynamic: number[];
  shapeArithmetic: number[];
  error: string[];
  source: Source[];
  group: number[];
}

/** One function, followed by those it calls. */
export interface Graph {
  function: string;
  /** Python code for the module, such as the variable that holds it. */
  code: string;
  /** The rows below this belong to `function`, and each is its own ID. */
  ownRows: number;
  columns: Columns;
  operandStart: number[];
  operands: number[];
  outputs: number[];
  outputNames: string[];
  /** The rows that draw random numbers. */
  random: number[];
  bindings: NonNullable<GraphData["bindings"]>;
  groups: Group[];
  text: { lines: string[]; rows: number[] };
  cost: Cost;
}

/** A pattern's match, by ID in the last graph. */
export interface Match {
  root: number;
  ids: number[];
}

export interface Scene {
  title: string;
  /** One graph, the two of a diff, or every version in a trace. */
  graphs: Graph[];
  /** In a trace, the two graphs that are shown. */
  versions?: [before: number, after: number];
  opensFolded?: boolean;
  trace?: Trace | null;
  verdict?: Verdict | null;
  /** The rows that both versions have. */
  pairs: RowPair[] | null;
  /** What a diff found that no node shows, and what it could not compare. */
  notes?: string[];
  /** The node that the explorer opens on. */
  finding?: Finding | null;
  highlight: { label: string; matches: Match[] } | null;
  /** The user's numbers, by ID in the last graph. Text carries NaN and infinities. */
  overlays: { label: string; ids: number[]; values: string[] }[];
}

/** A column whose values repeat travels as the distinct ones and an index into them. */
type Packed = unknown[] | { values: unknown[]; index: number[] };

export async function decodeScene(bytes: ArrayBufferView): Promise<Scene> {
  const compressed = new Blob([bytes as ArrayBufferView<ArrayBuffer>]).stream();
  const scene = await new Response(compressed.pipeThrough(new DecompressionStream("gzip"))).json();
  if (scene.version !== SCENE_VERSION) {
    throw new Error(
      `This page reads irviz graphs of version ${SCENE_VERSION}, but got version ` +
        `${scene.version}. Reload the page, and restart the kernel.`,
    );
  }
  for (const { columns } of scene.graphs) {
    for (const [name, column] of Object.entries<Packed>(columns)) {
      if (!Array.isArray(column)) columns[name] = column.index.map((at) => column.values[at]);
    }
  }
  return scene;
}
