import { Box3, DirectionalLight, Group, Sphere, Vector3, type Light } from 'three/webgpu';
import type { World } from '../world/world.ts';
import type { Room } from './room.ts';

/** Every light lengthens every shader, so only the strongest are kept. */
const lightLimit = 8;

/** Lights in real units would white out the picture, so together they are dimmed to this many lux. */
const brightest = 6;

const shadowSize = 2048;

/** The world's own lights, and one sun that casts shadows: the world's, or else ours. */
export class Lighting {
  readonly root = new Group();
  readonly #sun: DirectionalLight;
  readonly #towardsSun: Vector3;
  /** Indoors, the sun shines from just below the ceiling. */
  readonly #ceiling: number | undefined;

  constructor(world: World, room: Room | undefined) {
    const lights = strongest(world.fixtures.lights, world.bounds);
    const own = lights.find((light) => light instanceof DirectionalLight);
    for (const light of lights) if (light !== own) this.root.add(light);

    this.#sun = new DirectionalLight(own?.color ?? 0xfff4e6, own?.intensity ?? (lights.length > 0 ? 0.8 : 1.5));
    this.#ceiling = room && !own ? room.ceiling - 0.1 * (room.ceiling - room.floor) : undefined;
    this.#towardsSun = own?.getWorldDirection(new Vector3()) ?? (room ? new Vector3(0, 1, 0) : new Vector3(0.35, 0.8, 0.5).normalize());
    this.#sun.castShadow = true;
    this.#sun.shadow.autoUpdate = false;
    this.#sun.shadow.mapSize.setScalar(shadowSize);
    this.#sun.shadow.radius = 3;
    this.root.add(this.#sun, this.#sun.target);
  }

  /** Has the next frame draw the shadows again, for a world of these bounds. */
  refresh(bounds: Box3): void {
    const { center, radius: measured } = bounds.getBoundingSphere(new Sphere());
    const radius = measured > 0 ? measured : 1;
    const { position, target, shadow } = this.#sun;
    target.position.copy(center);
    position.copy(center).addScaledVector(this.#towardsSun, radius);
    const near = this.#ceiling === undefined ? 0 : position.y - this.#ceiling;
    Object.assign(shadow.camera, { left: -radius, right: radius, bottom: -radius, top: radius, near, far: 2 * radius }).updateProjectionMatrix();
    shadow.normalBias = (shadow.radius * 2 * radius) / shadowSize;
    shadow.needsUpdate = true;
  }

  dispose(): void {
    this.root.removeFromParent();
    for (const child of this.root.children) child.dispose();
  }
}

function strongest(lights: Light[], bounds: Box3): Light[] {
  const typicalDistance = Math.max(bounds.getSize(new Vector3()).length() / 4, 1);
  const lux = (light: Light) => (light instanceof DirectionalLight ? light.intensity : light.intensity / typicalDistance ** 2);
  const kept = lights.toSorted((a, b) => lux(b) - lux(a)).slice(0, lightLimit);
  const dimming = Math.min(1, brightest / kept.reduce((sum, light) => sum + lux(light), 0));
  for (const light of kept) light.intensity *= dimming;
  return kept;
}
