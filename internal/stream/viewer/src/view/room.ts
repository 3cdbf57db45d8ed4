import { Ray, Vector3 } from 'three/webgpu';
import { cast } from '../world/cast.ts';
import type { World } from '../world/world.ts';

/** A space with a floor, a ceiling and walls. */
export interface Room {
  floor: number;
  ceiling: number;
  /** A point inside it, and the level vectors from there to the walls. */
  middle: Vector3;
  walls: Vector3[];
}

const [lowestCeiling, narrowestRoom] = [1.9, 2];
const bearings = 16;

const up = new Vector3(0, 1, 0);
const down = new Vector3(0, -1, 0);

/** Looks for a closed room where the world's objects are, with a few dozen rays. */
export function findRoom(world: World): Room | undefined {
  const size = world.bounds.getSize(new Vector3());
  if (size.y < lowestCeiling) return undefined;
  const middle = medianOf(world);
  // The very middle of a house is often inside a wall.
  for (const [x, z] of [[0, 0], [1, 1], [-1, -1]] as const) {
    const room = roomAround(world, new Vector3(middle.x + (x * size.x) / 8, world.bounds.min.y + Math.min(0.7 * size.y, 2), middle.z + (z * size.z) / 8));
    if (room) return room;
  }
  return undefined;
}

function roomAround(world: World, middle: Vector3): Room | undefined {
  const reach = (direction: Vector3) => cast(world, new Ray(middle, direction), { coarse: true })?.distance;
  const above = reach(up);
  if (above === undefined || reach(down) === undefined) return undefined;
  // What lies below may be a table, so the floor is taken from the bounds.
  const [floor, ceiling] = [world.bounds.min.y, middle.y + above];
  if (ceiling - floor < lowestCeiling) return undefined;

  const walls = [];
  for (let i = 0; i < bearings; i++) {
    const direction = new Vector3(0, 0, 1).applyAxisAngle(up, (2 * Math.PI * i) / bearings);
    const distance = reach(direction);
    if (distance !== undefined) walls.push(direction.multiplyScalar(distance));
  }
  const width = (2 * walls.reduce((sum, wall) => sum + wall.length(), 0)) / walls.length;
  // A few rays may leave by doors and windows.
  return walls.length >= 0.8 * bearings && width >= narrowestRoom ? { floor, ceiling, middle, walls } : undefined;
}

function medianOf(world: World): Vector3 {
  const centres = [...world.instances.values()].map(({ sphere }) => sphere.center);
  const median = (axis: 'x' | 'y' | 'z') => Float64Array.from(centres, (centre) => centre[axis]).toSorted()[centres.length >> 1]!;
  return new Vector3(median('x'), median('y'), median('z'));
}
