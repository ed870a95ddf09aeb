/** What a model's tab shows in place of the explorer. */

export function Waiting({ text }: { text: string }) {
  return (
    <div class="irviz-notice">
      <output>{text}</output>
      <span class="irviz-notice-meter" />
    </div>
  );
}

interface FailureProps {
  name: string;
  reason: string;
  otherKernels: [name: string, title: string][];
  onRetry(kernelName?: string): void;
}

export function Failure({ name, reason, otherKernels, onRetry }: FailureProps) {
  return (
    <div class="irviz-notice" role="alert">
      <h2>{name} did not open</h2>
      <pre>{reason}</pre>
      <div>
        <button type="button" class="jp-mod-styled jp-mod-accept" onClick={() => onRetry()}>
          Try again
        </button>
        {otherKernels.map(([kernel, title]) => (
          <button key={kernel} type="button" class="jp-mod-styled" onClick={() => onRetry(kernel)}>
            Use {title}
          </button>
        ))}
      </div>
    </div>
  );
}
