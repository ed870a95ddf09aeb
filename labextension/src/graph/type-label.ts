/** A run of a type's text. */
export interface Span {
  text: string;
  style: "plain" | "dynamic" | "old" | "new";
}

/** A label longer than this has its long dimension names shortened, and then its end cut. */
const ROOMY = 36;
const LONGEST = 64;

/** Splits a type so that its dynamic dimensions, and what changed from `before`, can stand out. */
export function typeLabel(type: string, before = type): Span[] {
  const now = split(type);
  if (before === type || !before) return cut(now);
  const old = split(before);
  const aligned =
    old.length === now.length && old.every(({ text }, i) => i % 2 === 1 || text === now[i].text);
  const change = (from: Span[], to: Span[]): Span[] => [
    { text: textOf(from), style: "old" },
    { text: "→", style: "plain" },
    { text: textOf(to), style: "new" },
  ];
  if (!aligned) return change(cut(old), cut(now));
  return cut(
    now.flatMap((span, i) => (span.text === old[i].text ? span : change([old[i]], [span]))),
  );
}

export const textOf = (spans: readonly Span[]): string => spans.map(({ text }) => text).join("");

/** Alternates between what lies around the dimensions and the dimensions. */
function split(type: string): Span[] {
  const spans: Span[] = [];
  let start = 0;
  let depth = -1;
  const flush = (end: number, isDimension: boolean) => {
    let text = type.slice(start, end);
    const dynamic = isDimension && !/^\s*\d*\s*$/.test(text);
    if (dynamic && type.length > ROOMY && text.length > 10) text = `${text.slice(0, 8)}…`;
    spans.push({ text, style: dynamic ? "dynamic" : "plain" });
    start = end;
  };
  for (let i = 0; i < type.length; i++) {
    const character = type[i];
    if (character === "[") {
      depth = 0;
      flush(i + 1, false);
    } else if (depth >= 0 && "()".includes(character)) {
      depth += character === "(" ? 1 : -1;
    } else if (depth === 0 && ",]".includes(character)) {
      flush(i, true);
      if (character === ",") flush(i + 1, false);
      else depth = -1;
    }
  }
  flush(type.length, false);
  return spans;
}

function cut(spans: Span[]): Span[] {
  let length = 0;
  const over = spans.findIndex(({ text }) => {
    length += text.length;
    return length > LONGEST;
  });
  if (over < 0) return spans;
  const { text, style } = spans[over];
  return [...spans.slice(0, over), { text: `${text.slice(0, LONGEST - length)}…`, style }];
}
