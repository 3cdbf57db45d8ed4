// A photographer's studio as a formula: a graded sky and three soft lamps. Each lamp is a spherical Gaussian,
// whose blur for any roughness is another one (Wang et al., "All-Frequency Rendering of Dynamic,
// Spatially-Varying Reflectance", 2009), so there is no map to fetch or filter before the first frame.
import { float, Fn, mix, vec3 } from 'three/tsl';
import { Vector3, type Node } from 'three/webgpu';

const lamps = [
  { towards: new Vector3(0.75, 0.55, 0.35), sharpness: 24, color: vec3(5.6, 5.3, 4.9) },
  { towards: new Vector3(-0.8, 0.35, 0.5), sharpness: 14, color: vec3(1.5, 1.6, 1.8) },
  { towards: new Vector3(-0.2, 0.5, -0.85), sharpness: 30, color: vec3(3, 3, 3.1) },
];
const [ground, sky] = [vec3(0.27, 0.25, 0.23), vec3(0.52, 0.54, 0.58)];

/** The sharpness of the Gaussian that is closest to a cosine lobe. */
const diffuseSharpness = 2.13;

/** What three.js asks of an environment: a direction, and a roughness that is 1 for diffuse light. */
interface Query {
  getUV(): Node<'vec3'>;
  getTextureLevel(): Node<'float'>;
}

export const studio = Fn((builder) => {
  const query = builder.context as unknown as Query;
  const [direction, roughness] = [query.getUV(), query.getTextureLevel()];
  const blur = roughness.pow4().div(diffuseSharpness);
  const horizon = mix(0.15, 1.2, roughness);

  let radiance: Node<'vec3'> = mix(ground, sky, direction.y.smoothstep(horizon.negate(), horizon));
  for (const { towards, sharpness, color } of lamps) {
    const blurred = float(1).div(blur.add(1 / sharpness));
    const falloff = direction.dot(vec3(towards.clone().normalize())).sub(1).mul(blurred).exp();
    radiance = radiance.add(color.mul(falloff.mul(blurred).div(sharpness)));
  }
  return radiance;
})();
