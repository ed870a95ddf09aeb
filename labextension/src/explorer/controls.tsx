/** Small controls that several panels share. */
import type { ComponentChildren } from "preact";
import { useOpeningFocus } from "./focus";
import type { Request } from "./useRequest";

const ICONS = {
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4l3.1 3.1",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  left: "M10 4L6 8l4 4",
  right: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  expand: "M9.5 2.5h4v4M13.5 2.5l-4 4M6.5 13.5h-4v-4M2.5 13.5l4-4",
  widen: "M5 5L2 8l3 3M11 5l3 3-3 3M2 8h12",
  sliders: "M2.5 5h6M11.5 5h2M2.5 11h2M7.5 11h6M10 3.2v3.6M6 9.2v3.6",
  download: "M8 2.5V10M5 7l3 3 3-3M3 13h10",
  help: "M5.8 6a2.2 2.2 0 1 1 3.3 1.9C8.4 8.3 8 8.8 8 9.7M8 12.3v.2",
  undo: "M6 3.5L3 6.5l3 3M3 6.5h6.5a3.25 3.25 0 0 1 0 6.5H7",
  cut: "M4 3.2a1.6 1.6 0 1 0 .01 0M4 9.6a1.6 1.6 0 1 0 .01 0M5.4 5.6l8 6M5.4 10.4l8-6",
};
export type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="iv-icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  /** The key that does the same. `keys.ts` finds the button by it. */
  shortcut?: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(event: MouseEvent): void;
}

export function IconButton({ icon, label, shortcut, pressed, disabled, onClick }: IconButtonProps) {
  return (
    <button
      type="button"
      class="iv-icon-button"
      aria-label={label}
      title={shortcut ? `${label} (${shortcut})` : label}
      data-key={shortcut}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

interface SegmentedProps<T> {
  label: string;
  value: T;
  choices: readonly (readonly [value: T, label: string])[];
  onChange(value: T): void;
}

export function Segmented<const T>({ label, value, choices, onChange }: SegmentedProps<T>) {
  return (
    <fieldset class="iv-segmented" aria-label={label}>
      {choices.map(([choice, text]) => (
        <button
          key={text}
          type="button"
          aria-pressed={choice === value}
          onClick={() => onChange(choice)}
        >
          {text}
        </button>
      ))}
    </fieldset>
  );
}

interface StepperProps {
  noun: string;
  /** From 0, or -1 before the first step. */
  position: number;
  count: number;
  shortcuts?: readonly [previous: string, next: string];
  onStep(by: 1 | -1): void;
}

export function Stepper({ noun, position, count, shortcuts, onStep }: StepperProps) {
  const button = (icon: IconName, label: string, by: 1 | -1, shortcut?: string) => (
    <IconButton
      icon={icon}
      label={`${label} ${noun}`}
      shortcut={shortcut}
      disabled={count === 0}
      onClick={() => onStep(by)}
    />
  );
  return (
    <span class="iv-stepper">
      <output aria-label={`${noun} count`}>
        {position < 0 ? count : `${position + 1} / ${count}`}
      </output>
      {button("up", "Previous", -1, shortcuts?.[0])}
      {button("down", "Next", 1, shortcuts?.[1])}
    </span>
  );
}

interface TitledProps {
  title: string;
  children: ComponentChildren;
}

export function Section({ title, aside, children }: TitledProps & { aside?: ComponentChildren }) {
  return (
    <section class="iv-section" aria-label={title}>
      <div class="iv-section-title">
        <span>{title}</span>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** The key handler that closes a form or a dialog on Esc. */
export const closing = (onClose: () => void) => (event: KeyboardEvent) => {
  if (event.key !== "Escape" || event.defaultPrevented) return;
  event.preventDefault();
  onClose();
};

export function Popover({ title, onClose, children }: TitledProps & { onClose(): void }) {
  return (
    <div
      class="iv-popover"
      role="dialog"
      aria-label={title}
      data-popover={title}
      tabIndex={-1}
      ref={useOpeningFocus()}
      onKeyDown={closing(onClose)}
    >
      <div class="iv-popover-title">
        <strong>{title}</strong>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </div>
      {children}
    </div>
  );
}

/** A type such as `f32[batch,12]`, in which the dimensions that are not numbers stand out. */
export function TypeText({ type }: { type: string }) {
  const parts = type.split(/(\[[^\]]*\])/).flatMap((part) => {
    if (!part.startsWith("[")) return part;
    return part.split(/([[\],])/).map((dim) => {
      if (dim === ",") return [dim, <wbr key="break" />];
      return /^[\d[\]]*$/.test(dim) ? dim : <em key={dim}>{dim}</em>;
    });
  });
  return <span class="iv-type">{parts}</span>;
}

/** Says how a request is getting on, unless it is done. */
export function Progress({ request }: { request: Request<unknown> }) {
  const { status } = request;
  if (!status || status.phase === "done") return null;
  const link = (label: string, action: () => void) => (
    <button type="button" class="iv-link" onClick={action}>
      {label}
    </button>
  );
  const running = status.phase === "running" && status.total > 0 ? status : null;
  return (
    <output class="iv-progress" data-phase={status.phase}>
      {status.phase === "failed" && (
        <span class={status.code === "no-value" ? "iv-muted" : "iv-error"}>{status.error}</span>
      )}
      {status.phase === "dead" && <span>The kernel is gone, so this cannot be computed.</span>}
      {status.phase === "cancelled" && <span>Cancelled. {link("Try again", request.retry)}</span>}
      {status.phase === "busy" && <span>The kernel is busy. This follows when it is free.</span>}
      {(status.phase === "sent" || status.phase === "running") && (
        <>
          <span>Computing…</span>
          <span class="iv-meter" data-waiting={!running}>
            <span style={running ? { width: `${(100 * running.done) / running.total}%` } : {}} />
          </span>
          {link("Cancel", request.cancel)}
        </>
      )}
    </output>
  );
}
