<mujoco>
  <compiler assetdir="elsewhere" meshdir="assets/meshes"/>
  <default>
    <default class="small">
      <mesh scale="0.1 0.1 0.1"/>
    </default>
  </default>
  <asset>
    <mesh file="step.obj"/>
    <mesh file="corner.STL" class="small"/>
    <mesh name="mirrored" file="step.obj" scale="1 2 -3" inertia="shell"/>
    <mesh name="referred" file="../meshes/step.obj" scale="1 2 3" refpos="0.1 0.2 0.3" refquat="1 2 3 4" smoothnormal="true"/>
    <mesh name="inline" vertex="0 0 0 1 0 0 0 1 0 0 0 1" face="0 2 1 0 1 3 0 3 2 1 2 3"/>
    <mesh name="hull" vertex="0 0 0 1 0 0 0 1 0 1 1 0 0.5 0.5 0.1 0.5 0.5 2"/>
  </asset>
  <include file="parts/assets.xml"/>
  <worldbody>
    <body pos="1 2 3" euler="10 20 30">
      <geom type="mesh" mesh="step" pos="0.5 0 0" euler="0 40 0"/>
      <geom type="mesh" mesh="corner"/>
      <geom type="mesh" mesh="mirrored"/>
      <geom type="mesh" mesh="referred"/>
      <geom type="mesh" mesh="inline"/>
      <geom type="mesh" mesh="hull"/>
      <geom type="mesh" mesh="two"/>
      <include file="parts/body.xml"/>
    </body>
  </worldbody>
</mujoco>
