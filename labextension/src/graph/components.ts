/**
 * The strongly connected components of a graph given as each vertex's predecessors, with every
 * component after those that it depends on (Tarjan's algorithm, with an explicit stack).
 */
export function stronglyConnected(predecessors: readonly (readonly number[])[]): number[][] {
  const size = predecessors.length;
  const found = new Int32Array(size);
  const lowest = new Int32Array(size);
  const nextEdge = new Int32Array(size);
  const finished = new Uint8Array(size);
  const components: number[][] = [];
  const open: number[] = [];
  const path: number[] = [];
  let count = 0;
  const enter = (vertex: number) => {
    found[vertex] = lowest[vertex] = ++count;
    open.push(vertex);
    path.push(vertex);
  };
  for (let start = 0; start < size; start++) {
    if (!found[start]) enter(start);
    while (path.length > 0) {
      const vertex = path[path.length - 1];
      const other = predecessors[vertex][nextEdge[vertex]];
      if (other === undefined) {
        path.pop();
        if (lowest[vertex] < found[vertex]) continue;
        const component = open.splice(open.lastIndexOf(vertex));
        for (const member of component) finished[member] = 1;
        components.push(component);
      } else if (found[other]) {
        if (!finished[other]) lowest[vertex] = Math.min(lowest[vertex], lowest[other]);
        nextEdge[vertex]++;
      } else {
        enter(other);
      }
    }
  }
  return components;
}
