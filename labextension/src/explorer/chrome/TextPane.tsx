import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { px } from "../format";
import { type Line, textLines, tokenize } from "../model/text";
import { type ExplorerState, toggled } from "../state";
import { useSize } from "../useSize";

const LINE_HEIGHT = 20;
const OVERSCAN = 8;
/** A signature with thousands of weights is one line, and highlighting all of it would stall. */
const LONGEST_HIGHLIGHTED = 2000;

/** The module as text. Only the lines in view exist in the page. */
export function TextPane({ state }: { state: ExplorerState }) {
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const [shown, side, selection] = [state.shown.value, state.side.value, state.selection.value];
  const lines = useMemo(() => textLines(shown, side), [shown, side]);
  const highlights = useMemo(() => new Set(state.highlights.value), [state.highlights.value]);
  const current = useMemo(
    () => lines.findLastIndex((line) => line.row === selection.at(-1)),
    [lines, selection],
  );

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || current < 0) return;
    const offset = current * LINE_HEIGHT - element.scrollTop;
    if (offset < 0 || offset > element.clientHeight - LINE_HEIGHT) {
      element.scrollTop = current * LINE_HEIGHT - element.clientHeight / 2;
    }
  }, [current]);

  const onClick = (event: MouseEvent) => {
    const at = (event.target as Element).closest<HTMLElement>("[data-line]")?.dataset.line;
    const row = lines[Number(at)]?.row ?? -1;
    if (row < 0) return;
    if (event.shiftKey) state.select(toggled(selection, row));
    else if (event.altKey) state.toggleCut(row);
    else state.goTo(row);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const other = (line: Line) => line.row >= 0 && line.row !== selection.at(-1);
    let next: Line | undefined;
    if (event.key === "ArrowDown") next = lines.slice(current + 1).find(other);
    else if (event.key === "ArrowUp") next = lines.slice(0, Math.max(current, 0)).findLast(other);
    else return;
    event.preventDefault();
    if (next) state.goTo(next.row);
  };

  const first = Math.max(0, Math.floor(top / LINE_HEIGHT) - OVERSCAN);
  const visible = lines.slice(first, Math.ceil((top + height) / LINE_HEIGHT) + OVERSCAN);
  return (
    <div
      class="iv-text-pane"
      role="listbox"
      aria-label="Module text"
      aria-multiselectable
      tabIndex={0}
      ref={scroller}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      onClick={onClick}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: px(lines.length * LINE_HEIGHT), paddingTop: px(first * LINE_HEIGHT) }}>
        {visible.map(({ text, row, mark }, offset) => (
          <div
            key={first + offset}
            class="iv-line"
            role="option"
            tabIndex={-1}
            aria-selected={selection.includes(row)}
            data-line={first + offset}
            data-mark={mark}
            data-found={highlights.has(row)}
          >
            {tokenize(text.slice(0, LONGEST_HIGHLIGHTED)).map(({ kind, text: token }, at) =>
              kind === "plain" ? (
                token
              ) : (
                <span key={at} data-token={kind}>
                  {token}
                </span>
              ),
            )}
            {text.slice(LONGEST_HIGHLIGHTED)}
          </div>
        ))}
      </div>
    </div>
  );
}
