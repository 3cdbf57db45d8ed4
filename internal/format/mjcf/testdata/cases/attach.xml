<mujoco>
  <default>
    <geom size="7" group="1"/>
  </default>
  <asset>
    <model file="parts/arm.xml"/>
    <model name="again" file="parts/arm.xml"/>
  </asset>
  <worldbody>
    <body name="base" euler="0 0 90">
      <attach model="arm" body="upper" prefix="left/"/>
      <frame pos="0 7 0" euler="30 0 0">
        <attach model="arm" body="lower" prefix="spare/"/>
      </frame>
    </body>
    <replicate count="2" offset="1 0 0">
      <attach model="again" prefix="whole/"/>
    </replicate>
  </worldbody>
</mujoco>
