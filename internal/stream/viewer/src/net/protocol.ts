// The server's routes and records, as far as the viewer reads them. See docs/formats.md.
import { getJSON } from './http.ts';

export type Triple = [number, number, number];
export type Quadruple = [number, number, number, number];

export interface Params {
  t: Triple;
  q: Quadruple;
  s: Triple;
}

export interface Override {
  baseColorFactor?: Quadruple;
  metallicFactor?: number;
  roughnessFactor?: number;
  doubleSided?: boolean;
  baseColorTexture?: string;
}

export type Op =
  | { op: 'instance.remove'; id: string }
  | { op: 'instance.add' | 'instance.update'; id: string; params: Params; material: Override | null; template?: string };

export interface Delta {
  full?: false;
  from_version: number;
  to_version: number;
  ops: Op[];
  templates_added: { hash: string; geometry: string; file?: string }[];
  fixtures_changed?: boolean;
  provenance: { author?: string; note?: string; recipe_sha256_new: string; edits?: { to_version: number; author?: string; note?: string }[] };
}

export interface Change {
  version: number;
  kind: string;
  author?: string;
  note?: string;
  at: string;
  summary: string;
}

export interface Entry {
  id: string;
  src: string;
  source?: string;
  object?: string;
  ancestors?: string[] | null;
  params: Params;
  node?: string;
  mesh?: string;
  material_name?: string;
  extras?: unknown;
  history: Change[] | null;
}

function get<T>(path: string, query: Record<string, string | number | undefined> = {}): Promise<T> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return getJSON(given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path);
}

export const getHead = async () => (await get<{ head: number }>('api/scene')).head;
export const getLog = async () => (await get<{ versions: Change[] }>('api/log')).versions;
export const getEntry = (id: string, version: number) => get<Entry>('api/entry', { id, version });

/** With no `to`, the delta leads to the head. */
export const getDelta = (since: number, recipe: string, to: number | undefined) =>
  get<Delta | { full: true; head: number }>('v1/world/scene', { since_version: since, to_version: to, recipe_sha256: recipe });

export const outputURL = (name: string) => `build/${name}`;
export const worldURL = (version: number) => outputURL(`world@${version}.glb`);
