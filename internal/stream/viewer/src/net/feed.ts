import { chunks, Unreachable } from './http.ts';
import { Retry, type Report } from './retry.ts';

export interface FeedListener {
  /** The head as it is on connecting, and each time that it moves. */
  head(version: number, onConnecting: boolean): void;
  disconnected(): void;
  report: Report;
}

const url = 'api/events';

/** Follows the server's events for ever. EventSource would hide the heartbeats, and with them a dead connection. */
export async function followFeed(listener: FeedListener): Promise<never> {
  const retry = new Retry(listener.report);
  for (;;) {
    try {
      for await (const { event, data } of events()) {
        retry.succeeded();
        if (event === 'hello' || event === 'world.dirty') listener.head((JSON.parse(data) as { head: number }).head, event === 'hello');
      }
      throw new Unreachable(url);
    } catch (error) {
      listener.disconnected();
      await retry.failed(error);
    }
  }
}

async function* events(): AsyncGenerator<{ event: string; data: string }> {
  const decoder = new TextDecoder();
  let unfinished = '';
  for await (const chunk of chunks(url)) {
    const blocks = (unfinished + decoder.decode(chunk, { stream: true })).split('\n\n');
    unfinished = blocks.pop()!;
    for (const block of blocks) yield { event: /^event: ?(.*)/m.exec(block)?.[1] ?? '', data: /^data: ?(.*)/m.exec(block)?.[1] ?? '' };
  }
}
