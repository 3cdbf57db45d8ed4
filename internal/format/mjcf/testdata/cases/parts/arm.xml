<mujoco model="arm">
  <compiler angle="radian" meshdir="../assets/meshes"/>
  <default>
    <geom type="box" size="0.1 0.2 0.3"/>
    <default class="link">
      <geom type="mesh" mesh="step"/>
    </default>
  </default>
  <asset>
    <mesh file="step.obj"/>
  </asset>
  <worldbody>
    <geom name="stand"/>
    <frame pos="0 0 5">
      <body name="upper" pos="1 0 0" euler="0 0 1" childclass="link">
        <joint name="shoulder" range="0 1"/>
        <geom name="upper"/>
        <body name="lower" pos="0 1 0">
          <geom name="lower"/>
        </body>
      </body>
    </frame>
  </worldbody>
</mujoco>
