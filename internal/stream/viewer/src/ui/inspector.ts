import { getEntry, type Change, type Entry } from '../net/protocol.ts';
import { Unreachable } from '../net/http.ts';
import { Problem } from '../problem.ts';
import { when } from './card.ts';
import { byId, element, fill, setText } from './dom.ts';

/** Shows the selected entry: its id, its names in the source, and its history. */
export class Inspector {
  id: string | undefined;
  #asked = 0;

  async show(id: string | undefined, version: number): Promise<void> {
    const [asked, body] = [++this.#asked, byId('inspector-body')];
    if (id !== this.id) fill(body);
    this.id = id;
    byId('inspector').hidden = id === undefined;
    if (id === undefined) return;
    setText('inspector-id', id);
    const content = await getEntry(id, version).then(describe, excuse);
    if (asked === this.#asked) fill(body, ...content);
  }
}

function describe(entry: Entry): HTMLElement[] {
  const facts = {
    Object: entry.object,
    Inside: entry.ancestors?.join(' › '),
    Source: entry.source,
    'Copy of': entry.src === entry.id ? undefined : entry.src,
    Node: entry.node,
    Mesh: entry.mesh,
    Material: entry.material_name,
    Position: entry.params.t.map((x) => Number(x.toFixed(3))).join(', '),
    Extras: entry.extras ? JSON.stringify(entry.extras) : undefined,
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => (value ? [element('dt', '', name), element('dd', '', value)] : []));
  return [element('dl', '', ...rows), element('h3', '', 'History'), element('ol', 'history', ...(entry.history ?? []).toReversed().map(step))];
}

function step(change: Change): HTMLElement {
  return element('li', '',
    element('h4', '', element('span', 'author', change.author || 'Someone'), element('small', '', `version ${change.version} · ${when(change)}`)),
    element('p', 'what', change.summary),
    change.note && element('p', 'note', change.note));
}

function excuse(error: unknown): HTMLElement[] {
  return [element('p', 'what', error instanceof Unreachable ? 'The server cannot be reached.' : Problem.from(error).message)];
}
