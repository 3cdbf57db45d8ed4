import { Problem, silence, silenceLimit } from '../problem.ts';

/** A connection that failed or broke. It may well work a moment later. */
export class Unreachable extends Error {}

/** Yields a reply's body as it arrives, and gives up on one that falls silent. */
export async function* chunks(url: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  const stop = new AbortController();
  signal?.addEventListener('abort', () => stop.abort(signal.reason));

  async function watched<T>(step: Promise<T>): Promise<T> {
    const timer = setTimeout(() => stop.abort(silence()), silenceLimit);
    try {
      return await step;
    } catch (cause) {
      throw stop.signal.aborted ? stop.signal.reason : new Unreachable(url, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  const response = await watched(fetch(url, { signal: stop.signal, cache: 'no-cache' }));
  if (!response.ok) throw refusal(response, await watched(response.text()));
  const reader = response.body!.getReader();
  for (let read; !(read = await watched(reader.read())).done; ) yield read.value;
}

export async function getJSON<T>(url: string): Promise<T> {
  const decoder = new TextDecoder();
  let text = '';
  for await (const chunk of chunks(url)) text += decoder.decode(chunk, { stream: true });
  return JSON.parse(text) as T;
}

function refusal(response: Response, body: string): Error {
  try {
    const { text, fix = '' } = (JSON.parse(body) as { error: { text: string; fix?: string } }).error;
    return new Problem(text, fix);
  } catch {
    // Not our server's words: a proxy in front of it answers so while it restarts.
    if (response.status >= 502) return new Unreachable(response.url);
    return new Problem(`The server answered ${response.status} for ${new URL(response.url).pathname}`, 'Open the address that thorctl stream printed.');
  }
}
