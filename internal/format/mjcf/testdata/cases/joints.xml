<mujoco>
  <default>
    <joint type="slide" axis="1 0 0" range="0 5"/>
  </default>
  <worldbody>
    <body name="door" pos="1 0 0" euler="0 0 40">
      <body name="handle" pos="0.7 0 1">
        <geom size="0.1"/>
        <joint name="after its parent's" type="hinge" axis="0 2 0" range="-30 0"/>
      </body>
      <joint name="open already" type="hinge" axis="0 0 1" pos="0.1 0.2 0" range="0 90" ref="40"/>
      <frame pos="0 0 1" euler="90 0 0">
        <joint name="in a frame, in metres" pos="0 1 0" axis="0 1 1" ref="2"/>
      </frame>
      <geom size="0.1"/>
    </body>
    <body name="loose" pos="0 0 2" euler="90 0 0">
      <freejoint name="takes no defaults"/>
      <geom size="0.1"/>
    </body>
    <body name="socket" euler="0 30 0">
      <joint name="unlimited" type="hinge" limited="false"/>
      <joint name="ball" type="ball" pos="0 0 1" range="0 45"/>
      <geom size="0.1"/>
    </body>
  </worldbody>
  <keyframe>
    <key qpos="1 1 1 0 0 9 1 0 0 0 1 1 0 0 0"/>
  </keyframe>
</mujoco>
