import { GRAPH_KEYS } from "../../graph/types";
import { Popover } from "../controls";
import type { ExplorerState } from "../state";
import { EXPLORER_KEYS } from "./keys";

const GESTURES = [
  ["Click", "Select a node, or a scope by its title"],
  ["Shift + click", "Add an output"],
  ["Alt + click", "Cut here: make the node an input"],
] as const;

export function Help({ state }: { state: ExplorerState }) {
  return (
    <Popover title="Keys" onClose={() => state.togglePopover("help")}>
      <div class="iv-keys">
        {[[...GESTURES, ...GRAPH_KEYS], EXPLORER_KEYS].map((list) => (
          <div class="iv-key-list" key={list[0][0]}>
            {list.map(([keys, action]) => (
              <div key={keys}>
                <div class="iv-term">
                  {(keys.includes(" + ") ? [keys] : keys.split(" ")).map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </div>
                <div class="iv-definition">{action}</div>
              </div>
            ))}
          </div>
        ))}
      </div>
    </Popover>
  );
}
