import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Client, Reply, Status } from "./client";
import type { Message } from "./connection";

export interface Request<T> {
  /** Null until something is sent. */
  status: Status<T> | null;
  /** The latest reply, which stays while the next is on its way so that nothing flickers. */
  reply: Reply<T> | null;
  /** Sends a message, in place of any that still waits for its reply. */
  send(message: Message, onReply?: (reply: Reply<T>) => void): void;
  cancel(): void;
  retry(): void;
  reset(): void;
}

/** A request that a gesture starts. It is cancelled when the component goes. */
export function useAction<T>(client: Client): Request<T> {
  const [state, setState] = useState<Pick<Request<T>, "status" | "reply">>({
    status: null,
    reply: null,
  });
  const current = useRef<{ cancel(): void; retry(): void } | null>(null);
  useEffect(() => () => current.current?.cancel(), []);

  const send: Request<T>["send"] = (message, onReply) => {
    current.current?.cancel();
    const cancel = client.request<T>(message, (status) => {
      setState(({ reply }) => ({
        status,
        reply: status.phase === "done" ? status : status.phase === "failed" ? null : reply,
      }));
      if (status.phase === "done") onReply?.(status);
    });
    current.current = { cancel, retry: () => send(message, onReply) };
  };
  const stop = (status: Status<T> | null) => {
    current.current?.cancel();
    setState({ status, reply: null });
  };
  return {
    ...state,
    send,
    cancel: () => stop({ phase: "cancelled" }),
    retry: () => current.current?.retry(),
    reset: () => stop(null),
  };
}

/** A request that is sent again whenever `message` or the inputs change. Null asks nothing. */
export function useRequest<T>(client: Client, message: Message | null): Request<T> {
  const request = useAction<T>(client);
  useLayoutEffect(() => {
    if (message) request.send(message);
    else request.reset();
  }, [JSON.stringify(message), client.inputsRevision.value]);
  return request;
}
