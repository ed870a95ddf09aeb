import { layOut } from "./layout";
import type { LayoutInput } from "./types";

self.onmessage = ({ data }: MessageEvent<LayoutInput>) => {
  const layout = layOut(data);
  const columns = [layout.x, layout.y, layout.width, layout.height, ...Object.values(layout.wires)];
  self.postMessage(layout, { transfer: columns.map((column) => column.buffer) });
};
