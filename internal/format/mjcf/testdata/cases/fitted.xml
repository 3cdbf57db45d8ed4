<mujoco>
  <compiler meshdir="assets/meshes"/>
  <asset>
    <mesh name="legacy" file="step.obj"/>
    <mesh name="exact" file="step.obj" inertia="exact" scale="1 -2 1"/>
    <mesh name="shell" file="step.obj" inertia="shell"/>
    <mesh name="convex" file="step.obj" inertia="convex"/>
  </asset>
  <worldbody>
    <frame pos="1 0 0" euler="10 20 30">
      <geom mesh="legacy"/>
      <geom mesh="legacy" type="capsule"/>
      <geom mesh="legacy" type="cylinder"/>
      <geom mesh="legacy" type="ellipsoid" fitscale="2"/>
      <geom mesh="legacy" type="box" pos="0 1 0" euler="50 0 0"/>
      <geom mesh="exact" type="box"/>
      <geom mesh="shell" type="box"/>
      <geom mesh="convex" type="box"/>
      <geom mesh="convex" type="mesh"/>
    </frame>
  </worldbody>
</mujoco>
