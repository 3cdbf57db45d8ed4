package golden

// houseXML has each part of MJCF whose reading takes arithmetic.
const houseXML = `<mujoco>
  <compiler angle="radian" eulerseq="zYx"/>
  <asset>
    <texture name="tiles" type="2d" file="ring.png" vflip="true"/>
    <texture name="sky" builtin="gradient" mark="random" rgb1="0.9 0.3 0.1" width="12"/>
    <material name="tiles" texture="tiles" texrepeat="3 2" texuniform="true" shininess="0.3"/>
    <material name="sky" texture="sky" rgba="0.9 0.8 0.7 0.6" emission="0.2"/>
    <mesh name="rock" scale="1 -2 0.7" refquat="1 2 3 4" vertex="0 0 0  0.3 0 0  0 0.4 0  0.2 0.3 0.1  0.1 0.1 0.5"/>
  </asset>
  <worldbody>
    <light pos="1 2 3" dir="-1 -1 -2" diffuse="0.8 0.6 0.5"/>
    <camera pos="3 -3 2" mode="targetbody" target="door"/>
    <geom type="plane" size="0 0 1" material="tiles"/>
    <body name="door" pos="1 0.5 0" euler="0.1 0.2 0.3">
      <joint name="hinge" axis="0.1 0 1" pos="0.2 0 0" range="0 1.5" ref="0.4"/>
      <geom type="cylinder" size="0.05" fromto="0 0 0 0.3 0.2 0.9"/>
      <geom type="mesh" mesh="rock" material="sky" xyaxes="1 2 0 0 1 1"/>
      <geom type="box" mesh="rock" group="1"/>
      <geom size="1" group="2"/>
    </body>
    <replicate count="3" offset="0.5 0 0" euler="0.4 0 0.1">
      <body axisangle="1 1 0 0.7">
        <joint type="slide" range="0 0.3"/>
        <geom type="box" size="0.1 0.2 0.3" rgba="0.2 0.4 0.6 1"/>
      </body>
    </replicate>
  </worldbody>
</mujoco>
`

const houseMetadata = `{"objects": {"door": {"category": "Doorway", "object_id": "door|1|2", "name_map": {"bodies": {"door": "Doorway_3"}}}}}`
