// window.viewer, for scripts that drive the page. docs/viewer.md describes it.
import { Plane, Vector3 } from 'three/webgpu';
import type { Triple } from './net/protocol.ts';
import type { Session } from './session.ts';
import type { Stage } from './view/stage.ts';
import { censusOf } from './world/census.ts';

export interface CameraOptions {
  position: Triple;
  target: Triple;
  fov?: number;
}

export interface CutOptions {
  planes?: [...Triple, number][];
  hidden?: string[];
}

/** Rejects if the page shows an error. */
async function nextFrame(): Promise<void> {
  await new Promise(requestAnimationFrame);
  const problem = document.querySelector('#problems h2');
  if (problem) throw new Error(problem.textContent);
}

export function scriptingOf(session: Session, stage: Stage) {
  function state() {
    const { position, target, fov } = stage.rig.pose;
    const { gpu, recoveries } = stage.display;
    const memory = gpu?.renderer.info.memory;
    return {
      ...(session.world && censusOf(session.world)),
      camera: { position: position.toArray(), target: target.toArray(), fov },
      frames: stage.frames,
      backend: gpu?.backend,
      recoveries,
      gpu: memory && { geometries: memory.geometries, textures: memory.textures, buffers: memory.attributes + memory.indexAttributes },
    };
  }

  function setCamera({ position, target, fov = stage.rig.camera.fov }: CameraOptions): void {
    const pose = { position: new Vector3(...position), target: new Vector3(...target), fov };
    const distance = pose.position.distanceTo(pose.target);
    if (!(distance > 0 && distance < Infinity)) throw new RangeError('position and target must be two different points');
    if (!(fov > 0 && fov < 180)) throw new RangeError('fov must be between 0 and 180 degrees');
    stage.holdView();
    stage.rig.jumpTo(pose);
  }

  async function cutAway({ planes = [], hidden = [] }: CutOptions): Promise<void> {
    while (!session.world) await nextFrame();
    session.world.cutAway(planes.map(([x, y, z, offset]) => new Plane(new Vector3(x, y, z), offset)), hidden);
    stage.edited();
  }

  async function settled(version?: number): Promise<ReturnType<typeof state>> {
    for (;;) {
      await nextFrame();
      if (session.settled && stage.settled && (version === undefined || version === session.world?.identity.version)) return state();
    }
  }

  return { state, setCamera, cutAway, settled };
}
